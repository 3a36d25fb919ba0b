//! Responses, and what goes wrong.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use hyper::StatusCode;
use hyper::body::{Bytes, Frame, SizeHint};
use hyper::header::{self, HeaderValue};
use proto::transport::NOT_AUTHENTIC;
use proto::{Code, Refusal};
use serde_json::json;
use tokio::sync::mpsc::Receiver;

pub(super) const JSON: &str = "application/json";

/// Nothing from elsewhere and nothing inline, so a user's text could not run even if it became markup.
const CONTENT_POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(super) type Response = hyper::Response<Body>;

pub(super) enum Body {
    Whole(Bytes),
    /// Ends with an empty piece. Without one the connection is cut, so that a part cannot pass for the whole.
    Pieces(Receiver<Bytes>),
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let frame = |bytes: Bytes| (!bytes.is_empty()).then(|| Ok(Frame::data(bytes)));
        match self.get_mut() {
            Self::Whole(bytes) => Poll::Ready(frame(std::mem::take(bytes))),
            Self::Pieces(pieces) => pieces
                .poll_recv(context)
                .map(|piece| piece.map_or(Some(Err(io::ErrorKind::UnexpectedEof.into())), frame)),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Self::Pieces(_) => SizeHint::new(),
        }
    }
}

pub(super) fn response(status: StatusCode, content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, "private, no-cache"),
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub(super) fn unexpected() -> Refusal {
    Refusal::new("Unexpected message received")
}

#[derive(Debug, PartialEq)]
pub(super) struct Problem {
    pub status: StatusCode,
    /// Slurm's phrase, and the particulars.
    pub phrase: String,
    pub description: String,
}

impl Problem {
    pub fn new(status: StatusCode, phrase: &str, description: impl Into<String>) -> Self {
        Self { status, phrase: phrase.to_owned(), description: description.into() }
    }

    pub fn bad(description: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "Invalid query", description)
    }

    /// For a parameter that sacct would refuse too.
    pub fn bad_filter(refusal: Refusal) -> Self {
        Self::bad([vec![refusal.phrase], refusal.notes].concat().join("; "))
    }

    pub fn missing(description: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "Nothing found with query", description)
    }

    pub fn failed() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "Unspecified error", "the controller's log has the cause")
    }

    /// The numbers are Slurm's for an authentication error, denied access and an unknown or finished job.
    pub fn number(&self) -> i32 {
        match self.status {
            StatusCode::UNAUTHORIZED => 1007,
            StatusCode::FORBIDDEN => 2002,
            StatusCode::NOT_FOUND if self.phrase == Refusal::unknown_job().phrase => 2017,
            StatusCode::CONFLICT if self.phrase == Refusal::already_done().phrase => 2021,
            _ => -1,
        }
    }

    pub fn into_response(self, source: &str) -> Response {
        let error = json!({"description": self.description, "error_number": self.number(), "error": self.phrase, "source": source});
        let body = format!("{}\n", json!({"errors": [error], "warnings": []}));
        let mut response = response(self.status, JSON, Body::Whole(body.into()));
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.code {
            Code::UnknownJob => StatusCode::NOT_FOUND,
            Code::AccessDenied => StatusCode::FORBIDDEN,
            Code::AlreadyDone | Code::Busy | Code::Pending => StatusCode::CONFLICT,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Code::Other if refusal.phrase == NOT_AUTHENTIC => StatusCode::UNAUTHORIZED,
            Code::Malformed | Code::Scripted | Code::Other => StatusCode::BAD_REQUEST,
        };
        let notes: Vec<String> = refusal.limit.into_iter().chain(refusal.notes).collect();
        let description = if notes.is_empty() { refusal.phrase.clone() } else { notes.join("; ") };
        Self { status, phrase: refusal.phrase, description }
    }
}
