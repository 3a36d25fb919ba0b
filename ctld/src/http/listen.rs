//! The port, TLS, and the life of a connection.

use std::convert::Infallible;
use std::fmt::Display;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use conf::extras::Http;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::context::{Sbatch, Server};
use super::{exchange, series};
use crate::clock::now_seconds;
use crate::net::Portal;

/// Further ones wait in the kernel, so the controller keeps its descriptors for nodes and commands.
const MOST_CONNECTIONS: usize = 512;
const MOST_THREADS: usize = 32;
const LONGEST_HEAD: usize = 64 << 10;
/// For the TLS handshake, for a request's head, and between requests.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
/// After this long a connection takes no further request, and after as long again it is cut.
const CONNECTION_LIFE: Duration = Duration::from_secs(300);
const NICENESS: i32 = 5;

pub(crate) struct Listener {
    socket: std::net::TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    /// Does what may need root: opens the port and reads the key. Nothing unless `[http]` has `listen`.
    pub fn bind(settings: &Http) -> io::Result<Option<Self>> {
        let Some(address) = &settings.listen else { return Ok(None) };
        settings.check_tls().map_err(|cause| io::Error::other(cause.0))?;
        let tls = settings.tls_certificate.as_deref().zip(settings.tls_key.as_deref()).map(acceptor).transpose()?;
        let socket = std::net::TcpListener::bind(&address.0)
            .map_err(|error| io::Error::other(format!("cannot serve HTTP on {}: {error}", address.0)))?;
        socket.set_nonblocking(true)?;
        Ok(Some(Self { socket, tls }))
    }

    /// Serves on a thread of its own until the process ends.
    pub fn serve(self, portal: Portal, sbatch: Sbatch) -> io::Result<()> {
        let address = self.socket.local_addr()?;
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        tracing::info!("the web page, the metrics and the REST API are at {scheme}://{address}/");
        if self.tls.is_none() && !address.ip().is_loopback() {
            tracing::warn!(
                "tokens sent to {address} cross the network in clear; set http.tls_certificate and http.tls_key"
            );
        }
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.max_blocking_threads(MOST_THREADS).thread_name("http").enable_all().build()?;
        let listener = runtime.block_on(async { TcpListener::from_std(self.socket) })?;
        let server = Arc::new(Server {
            portal,
            sbatch,
            cache: Default::default(),
            permits: Default::default(),
            explaining: Default::default(),
        });
        let serve = move || {
            // SAFETY: nice takes no pointers. On Linux it changes this thread alone, and those that it starts later.
            unsafe { libc::nice(NICENESS) };
            runtime.spawn(sample_and_sweep(Arc::clone(&server)));
            runtime.block_on(accept(listener, self.tls, server));
        };
        std::thread::Builder::new().name("http".into()).spawn(serve).map(drop)
    }
}

fn acceptor((certificate, key): (&Path, &Path)) -> io::Result<TlsAcceptor> {
    let unusable =
        |path: &Path, cause: &dyn Display| io::Error::other(format!("cannot use {}: {cause}", path.display()));
    let read = |path: &Path| conf::bounded::read(path).map_err(|cause| unusable(path, &cause));
    let chain: Vec<_> = CertificateDer::pem_slice_iter(&read(certificate)?)
        .collect::<Result<_, _>>()
        .map_err(|cause| unusable(certificate, &cause))?;
    if chain.is_empty() {
        return Err(unusable(certificate, &"it holds no PEM certificate"));
    }
    let secret = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|cause| unusable(key, &cause))?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of aws-lc's time")]
    let provider = Arc::new(tokio_rustls::rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret))
        .map_err(|cause| unusable(key, &cause))?;
    Ok(Arc::new(config).into())
}

/// Samples jobs' use as often as the nodes report it, and lets go of old answers.
async fn sample_and_sweep(server: Arc<Server>) {
    loop {
        let server = Arc::clone(&server);
        let round = tokio::task::spawn_blocking(move || {
            server.cache.sweep();
            let hub = server.portal.hub().ok()?;
            series::sample(&hub, now_seconds());
            Some(hub.config().extras.gpu.sample_seconds)
        });
        sleep(Duration::from_secs(round.await.ok().flatten().unwrap_or(1).into())).await;
    }
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, server: Arc<Server>) {
    let permits = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(permit) = Arc::clone(&permits).acquire_owned().await {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::debug!("cannot accept an HTTP connection: {error}");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = stream.set_nodelay(true);
        let server = Arc::clone(&server);
        let tls = tls.clone();
        tokio::spawn(async move {
            match tls {
                None => serve_requests(stream, server).await,
                Some(tls) => match timeout(IDLE_TIMEOUT, tls.accept(stream)).await {
                    Ok(Ok(stream)) => serve_requests(stream, server).await,
                    _ => tracing::debug!("an HTTPS connection is dropped: its handshake failed or took too long"),
                },
            }
            drop(permit);
        });
    }
}

async fn serve_requests(stream: impl AsyncRead + AsyncWrite + Unpin, server: Arc<Server>) {
    let service = service_fn(move |request| {
        let server = Arc::clone(&server);
        async move { Ok::<_, Infallible>(exchange::respond(server, request).await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(LONGEST_HEAD);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    if timeout(CONNECTION_LIFE, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        let _ = timeout(CONNECTION_LIFE, connection).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_certificate_is_refused() {
        let endless = Path::new("/dev/zero");
        assert!(acceptor((endless, endless)).err().unwrap().to_string().contains("over the limit"));
    }
}
