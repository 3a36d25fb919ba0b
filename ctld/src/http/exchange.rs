//! From a request to its response: the route, the caller, a permit to use a thread, and the cache.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode};
use proto::Caller;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::cache::{Rendered, lock};
use super::context::{ANONYMOUS, Context, Server, subject_of};
use super::page::{self, Endpoint};
use super::response::{Body, JSON, Problem, Response, response};
use super::rest::{self, Call};
use crate::clock::now_seconds;

/// How many of a user's requests are worked on at once. All callers without a token count as one user.
const REQUESTS_PER_USER: usize = 3;
const LARGEST_BODY: usize = 16 << 20;
/// How long a client may take to send a body, or to read one piece of a listing.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn respond(server: Arc<Server>, request: Request<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    route(server, &head, body).await.unwrap_or_else(|problem| problem.into_response(head.uri.path()))
}

async fn route(server: Arc<Server>, head: &Parts, body: Incoming) -> Result<Response, Problem> {
    let path = head.uri.path().trim_end_matches('/');
    let method = if head.method == Method::HEAD { &Method::GET } else { &head.method };
    if path.starts_with("/slurm/") || path.starts_with("/slurmdb/") {
        let caller = identify(&server, &head.headers).await?.ok_or_else(no_token)?;
        let (route, subject) = rest::find(&head.method, path)?;
        return call(server, caller, route, subject, head, body).await;
    }
    if method != Method::GET {
        return Err(Problem::new(StatusCode::METHOD_NOT_ALLOWED, "Unsupported method", "only GET is served here"));
    }
    if let Some((content_type, text)) = page::asset(path) {
        return Ok(response(StatusCode::OK, content_type, Body::Whole(text.into())));
    }
    if rest::openapi::PATHS.contains(&path) {
        return Ok(response(StatusCode::OK, JSON, Body::Whole(rest::openapi::DOCUMENT.as_str().into())));
    }
    let found = page::ENDPOINTS.iter().find_map(|endpoint| Some((endpoint, subject_of(endpoint.path, path)?)));
    let (endpoint, subject) = found.ok_or_else(|| Problem::missing("there is no such page"))?;
    let caller = match identify(&server, &head.headers).await? {
        Some(caller) => caller,
        None if server.portal.snapshot()?.config.extras.http.needs_token() => return Err(no_token()),
        None => Arc::new(Caller { uid: ANONYMOUS, gid: ANONYMOUS, ..Caller::default() }),
    };
    let rendered = render(server, caller, endpoint, subject, head).await?;
    Ok(deliver(rendered, endpoint.content_type, &head.headers))
}

fn parameters(head: &Parts) -> Vec<(String, String)> {
    form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect()
}

fn no_token() -> Problem {
    let advice = "send a token from scontrol token in X-SLURM-USER-TOKEN, or as a bearer token";
    Problem::new(StatusCode::UNAUTHORIZED, proto::transport::NOT_AUTHENTIC, advice)
}

/// Nothing if there is no token. A proxy's own kind of `Authorization` is none.
async fn identify(server: &Server, headers: &HeaderMap) -> Result<Option<Arc<Caller>>, Problem> {
    let text = |name: &str| {
        let value = String::from_utf8_lossy(headers.get(name)?.as_bytes());
        Some(value.trim().to_owned()).filter(|text| !text.is_empty())
    };
    let bearer = text("authorization").and_then(|value| {
        let (scheme, token) = value.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
    });
    let Some(token) = text("x-slurm-user-token").or(bearer) else { return Ok(None) };
    let portal = server.portal.clone();
    let name = text("x-slurm-user-name");
    let found = spawn_blocking(move || portal.identify(token.trim_start_matches("SLURM_JWT="), name.as_deref()));
    Ok(Some(found.await.map_err(|_| Problem::failed())??))
}

async fn permit(server: &Server, caller: &Caller) -> Result<OwnedSemaphorePermit, Problem> {
    let permits = Arc::clone(
        lock(&server.permits).entry(caller.uid).or_insert_with(|| Arc::new(Semaphore::new(REQUESTS_PER_USER))),
    );
    permits.acquire_owned().await.map_err(|_| Problem::failed())
}

async fn render(
    server: Arc<Server>,
    caller: Arc<Caller>,
    endpoint: &'static Endpoint,
    subject: String,
    head: &Parts,
) -> Result<Rendered, Problem> {
    let mut parameters = parameters(head);
    parameters.retain(|(name, _)| endpoint.parameters.contains(&name.as_str()));
    let key = (caller.uid, format!("{}{subject}", endpoint.path), parameters.clone());
    let mut slot = server.cache.slot(key).lock_owned().await;
    if let Some(kept) = slot.as_ref()
        && kept.serves(&server.portal.snapshot()?)
    {
        return Ok(kept.clone());
    }
    let permit = permit(&server, &caller).await?;
    let snapshot = server.portal.snapshot()?;
    let context = Context { server, snapshot, caller, now: now_seconds(), subject, parameters, body: Bytes::new() };
    // The slot and the permit go with the work, which a client that hangs up does not stop.
    let work = spawn_blocking(move || {
        let _permit = permit;
        Ok(slot.insert(Rendered::make(&context.snapshot, endpoint.least_life, || (endpoint.render)(&context))?).clone())
    });
    work.await.map_err(|_| Problem::failed())?
}

fn deliver(rendered: Rendered, content_type: &'static str, asked: &HeaderMap) -> Response {
    let has = |name, item: &str| {
        let lists = asked.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        lists.flat_map(|list| list.split(',')).any(|own| own.trim() == item)
    };
    let mut answer = match rendered.compressed {
        _ if has(header::IF_NONE_MATCH, &rendered.tag) => {
            response(StatusCode::NOT_MODIFIED, content_type, Body::Whole(Bytes::new()))
        }
        Some(compressed) if has(header::ACCEPT_ENCODING, "deflate") => {
            let mut answer = response(StatusCode::OK, content_type, Body::Whole(compressed));
            answer.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static("deflate"));
            answer
        }
        _ => response(StatusCode::OK, content_type, Body::Whole(rendered.plain)),
    };
    answer.headers_mut().insert(header::AGE, rendered.made.elapsed().as_secs().into());
    if let Ok(tag) = HeaderValue::try_from(rendered.tag) {
        answer.headers_mut().insert(header::ETAG, tag);
    }
    answer
}

/// Nothing of the REST API is cached, so a client reads what it has just written.
async fn call(
    server: Arc<Server>,
    caller: Arc<Caller>,
    route: Call,
    subject: String,
    head: &Parts,
    body: Incoming,
) -> Result<Response, Problem> {
    let permit = permit(&server, &caller).await?;
    let body = match timeout(CLIENT_TIMEOUT, Limited::new(body, LARGEST_BODY).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<http_body_util::LengthLimitError>() => {
            let cause = format!("a request may have {} MiB", LARGEST_BODY >> 20);
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "Insane message length", cause));
        }
        _ => return Err(Problem::bad("the request's body did not arrive")),
    };
    let snapshot = server.portal.snapshot()?;
    let context = Context { server, snapshot, caller, now: now_seconds(), subject, parameters: parameters(head), body };
    let (begin, begun) = oneshot::channel();
    let runtime = Handle::current();
    spawn_blocking(move || {
        let _permit = permit;
        let (first, later) = match route.answer(&context) {
            Ok((first, Some(later))) => (first, later),
            whole => return drop(begin.send(whole.map(|(text, _)| Body::Whole(text.into())))),
        };
        let (pieces, receiver) = mpsc::channel(1);
        let _ = begin.send(Ok(Body::Pieces(receiver)));
        for piece in std::iter::once(Ok(first)).chain(later).chain([Ok(String::new())]) {
            let piece = match piece {
                Ok(piece) => piece,
                Err(problem) => return tracing::warn!("a REST listing is cut short: {}", problem.description),
            };
            if let Err(error) = runtime.block_on(pieces.send_timeout(piece.into(), CLIENT_TIMEOUT)) {
                return tracing::debug!("a REST listing is cut short: {error}");
            }
        }
    });
    Ok(response(StatusCode::OK, JSON, begun.await.map_err(|_| Problem::failed())??))
}
