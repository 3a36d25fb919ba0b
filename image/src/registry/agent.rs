//! HTTP as the settings and the user's variables want it: certificates, proxies and timeouts.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::error::{Error, Result};
use crate::settings::Settings;

/// How long a server may say nothing.
const SILENCE: Duration = Duration::from_secs(120);

pub(super) fn new(settings: &Settings) -> Result<Agent> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but it is the one provider that is built")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(authorities(settings)?).unversioned_rustls_crypto_provider(provider);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .https_only(!settings.allow_http)
        .proxy(proxy(settings)?)
        .http_status_as_error(false)
        .timeout_connect(Some(settings.connect_timeout).filter(|timeout| !timeout.is_zero()))
        .timeout_per_read(Some(SILENCE))
        .user_agent(concat!("trestle/", env!("CARGO_PKG_VERSION")));
    Ok(config.build().new_agent())
}

fn first_of<'a>(settings: &Settings, names: &[&'a str]) -> Option<(&'a str, String)> {
    names.iter().find_map(|name| Some((*name, settings.variable(name)?)))
}

fn authorities(settings: &Settings) -> Result<RootCerts> {
    let Some((_, file)) = first_of(settings, &["CURL_CA_BUNDLE", "SSL_CERT_FILE"]) else {
        return Ok(RootCerts::PlatformVerifier);
    };
    let pem = conf::bounded::read(&file).map_err(Error::io("read the certificates in", Path::new(&file)))?;
    let mut certificates = Vec::new();
    for item in ureq::tls::parse_pem(&pem) {
        if let PemItem::Certificate(certificate) = item.map_err(|error| Error::malformed(&file, error))? {
            certificates.push(certificate);
        }
    }
    Ok(RootCerts::new_with_certs(&certificates))
}

/// The variables are the job's, not this process's, and mean what they do to curl.
fn proxy(settings: &Settings) -> Result<Option<Proxy>> {
    let names = if settings.allow_http {
        ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]
    } else {
        ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]
    };
    let Some((name, url)) = first_of(settings, &names) else { return Ok(None) };
    // The value is left out of the message, since it may hold a password.
    let invalid = |error| Error::malformed(format_args!("the variable {name}"), error);
    let given = Proxy::new(&url).map_err(invalid)?;
    let mut proxy = Proxy::builder(given.protocol()).host(given.host()).port(given.port());
    if let Some(login) = given.username() {
        proxy = proxy.username(login).password(given.password().unwrap_or_default());
    }
    let exempt = first_of(settings, &["no_proxy", "NO_PROXY"]).map(|(_, list)| list).unwrap_or_default();
    for host in exempt.split([',', ' ']).map(|host| host.trim_start_matches('.')).filter(|host| !host.is_empty()) {
        proxy = proxy.no_proxy(host).no_proxy(&format!(".{host}"));
    }
    proxy.build().map(Some).map_err(invalid)
}
