//! Requests to a registry, which log in when it asks, and try again when it is busy.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use conf::image_name::Reference;
use serde::Deserialize;
use ureq::http::{Method, Request, Response, Uri};
use ureq::{Agent, Body};

use super::agent;
use super::challenge::Challenge;
use crate::credentials::{self, Login};
use crate::error::{Error, Result};
use crate::settings::Settings;

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
/// Of a manifest, a configuration or a token.
const MOST_BYTES: u64 = 16 << 20;
const MOST_REDIRECTS: usize = 10;

#[derive(Clone, Default)]
struct Authorization {
    header: Option<String>,
    login: Option<String>,
}

#[derive(Deserialize)]
struct Token {
    token: Option<String>,
    access_token: Option<String>,
}

pub(super) struct Session<'a> {
    settings: &'a Settings,
    reference: &'a Reference,
    agent: Agent,
    authorization: Mutex<Authorization>,
}

impl<'a> Session<'a> {
    pub fn new(settings: &'a Settings, reference: &'a Reference) -> Result<Self> {
        Ok(Self { settings, reference, agent: agent::new(settings)?, authorization: Mutex::default() })
    }

    pub fn url(&self, path: &str) -> String {
        let scheme = if self.settings.allow_http { "http" } else { "https" };
        format!("{scheme}://{}/v2/{}/{path}", self.reference.registry, self.reference.repository)
    }

    /// A successful answer, from the byte `offset` on if the registry can do that.
    pub fn request(&self, method: Method, path: &str, offset: u64) -> Result<Response<Body>> {
        let url = self.url(path);
        let mut authorization = self.authorization.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut has_logged_in = false;
        let mut tries = 0;
        loop {
            let response = self.send(&method, path, offset, &authorization)?;
            match response.status().as_u16() {
                200..300 => return Ok(response),
                // Also when a token has run out during a long pull.
                401 if !has_logged_in => {
                    authorization = self.log_in(&response, &url)?;
                    *self.authorization.lock().unwrap_or_else(PoisonError::into_inner) = authorization.clone();
                    has_logged_in = true;
                }
                401 => return Err(self.refused(authorization.login)),
                403 if method == Method::GET && path.starts_with("manifests/") => {
                    return Err(self.refused(authorization.login));
                }
                404 if path.starts_with("manifests/") => return Err(Error::NoImage(self.reference.to_string())),
                429 | 500 | 502..=504 if tries < self.settings.retries => {
                    std::thread::sleep(Duration::from_millis(500 << tries.min(6)));
                    tries += 1;
                }
                _ => return Err(unexpected(response, &url)),
            }
        }
    }

    /// Follows redirects. Layers are often at a store that must not see the registry's token, even on another port.
    fn send(&self, method: &Method, path: &str, offset: u64, authorization: &Authorization) -> Result<Response<Body>> {
        let first = self.url(path);
        let mut url = first.clone();
        for _ in 0..=MOST_REDIRECTS {
            let mut request = Request::builder().method(method.clone()).uri(&url);
            if path.starts_with("manifests/") {
                request = request.header("accept", MANIFEST_TYPES);
            }
            if offset > 0 {
                request = request.header("range", format!("bytes={offset}-"));
            }
            if let Some(header) = &authorization.header
                && origin(&url) == origin(&first)
            {
                request = request.header("authorization", header);
            }
            // The rest of a store's URL is often a secret.
            let shown = if url == first { &first } else { origin(&url) };
            let request = request.body(()).map_err(|error| unreachable(shown, error))?;
            let request = self.agent.configure_request(request).max_redirects(0).build();
            let response = self.agent.run(request).map_err(|error| unreachable(shown, error))?;
            url = match response.headers().get("location").and_then(|location| location.to_str().ok()) {
                Some(location) if response.status().is_redirection() => joined(&url, location),
                _ => return Ok(response),
            };
        }
        Err(unreachable(&first, "it redirects too often"))
    }

    fn log_in(&self, refusal: &Response<Body>, url: &str) -> Result<Authorization> {
        let headers = refusal.headers().get_all("www-authenticate");
        let challenge = headers.iter().find_map(|header| Challenge::parse(header.to_str().ok()?));
        let registry = self.reference.registry.as_str();
        match challenge {
            Some(Challenge::Basic) => match self.find_login(&[registry])? {
                Some(login) => Ok(Authorization { header: Some(basic(&login)), login: Some(login.name) }),
                None => Err(self.refused(None)),
            },
            Some(Challenge::Bearer { realm, service }) => self.get_token(&realm, service),
            None => Err(Error::malformed(url, "it asks for a login that is neither Basic nor Bearer")),
        }
    }

    fn get_token(&self, realm: &str, service: Option<String>) -> Result<Authorization> {
        let uri: Uri = realm.parse().map_err(|error| unreachable(realm, error))?;
        let login = self.find_login(&[uri.host().unwrap_or_default(), &self.reference.registry])?;
        let mut request = self.agent.get(uri).query("scope", format!("repository:{}:pull", self.reference.repository));
        if let Some(service) = service {
            request = request.query("service", service);
        }
        if let Some(login) = &login {
            request = request.header("authorization", basic(login));
        }
        let login = login.map(|login| login.name);
        let response = request.call().map_err(|error| unreachable(realm, error))?;
        match response.status().as_u16() {
            200 => {}
            401 | 403 => return Err(self.refused(login)),
            _ => return Err(unexpected(response, realm)),
        }
        let answer = serde_json::from_slice::<Token>(&read_small(response, realm)?).ok();
        match answer.and_then(|answer| answer.token.or(answer.access_token)) {
            Some(token) => Ok(Authorization { header: Some(format!("Bearer {token}")), login }),
            None => Err(Error::malformed(realm, "its answer holds no token")),
        }
    }

    fn find_login(&self, hosts: &[&str]) -> Result<Option<Login>> {
        credentials::find(self.settings, hosts, self.reference.login.as_deref())
    }

    fn refused(&self, login: Option<String>) -> Error {
        let host = credentials::canonical(&self.reference.registry);
        let image = self.reference.to_string();
        let file = credentials::file(self.settings);
        match login {
            Some(login) => Error::LoginRefused { host, login, image, file },
            None => Error::LoginNeeded { host, image, file },
        }
    }
}

/// The scheme, host and port.
fn origin(url: &str) -> &str {
    let host = url.find("://").map_or(0, |at| at + 3);
    url[host..].find(['/', '?']).map_or(url, |length| &url[..host + length])
}

fn joined(url: &str, location: &str) -> String {
    if location.starts_with("http://") || location.starts_with("https://") {
        location.to_owned()
    } else if location.starts_with("//") {
        format!("{}{location}", url.split("//").next().unwrap_or_default())
    } else if location.starts_with('/') {
        format!("{}{location}", origin(url))
    } else {
        format!("{}/{location}", url.rsplit_once('/').map_or(url, |(folder, _)| folder))
    }
}

fn basic(login: &Login) -> String {
    format!("Basic {}", STANDARD.encode(format!("{}:{}", login.name, login.secret)))
}

pub(super) fn read_small(response: Response<Body>, url: &str) -> Result<Vec<u8>> {
    response.into_body().into_with_config().limit(MOST_BYTES).read_to_vec().map_err(|error| match error {
        ureq::Error::BodyExceedsLimit(_) => Error::malformed(url, format_args!("it is over {} MiB", MOST_BYTES >> 20)),
        error => unreachable(url, error),
    })
}

fn unreachable(url: &str, cause: impl ToString) -> Error {
    Error::Unreachable { url: url.to_owned(), cause: cause.to_string() }
}

fn unexpected(response: Response<Body>, url: &str) -> Error {
    let status = response.status().as_u16();
    let body: serde_json::Value =
        serde_json::from_slice(&read_small(response, url).unwrap_or_default()).unwrap_or_default();
    let said = match body["errors"][0]["message"].as_str() {
        Some(message) => format!(": {}", message.chars().filter(|it| !it.is_control()).take(300).collect::<String>()),
        None => String::new(),
    };
    Error::Status { url: url.to_owned(), status, said }
}
