//! Request bodies, within limits for each and for all together.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use trimtab_core::json::MAX_DEPTH;

use super::ApiError;
use super::connection_timer::CLIENT_TIMEOUT;
use super::json_shape::JsonShape;

/// This is room for two of the API server's largest objects, and their envelope.
const MAX_BYTES: usize = 7 << 20;
const MAX_HELD_BYTES: usize = 64 << 20;

pub struct Bodies(Arc<Semaphore>);

/// A body counts against [`Bodies`] until it is dropped.
pub struct Received {
    bytes: Vec<u8>,
    share: OwnedSemaphorePermit,
}

impl Default for Bodies {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_HELD_BYTES)))
    }
}

impl Bodies {
    pub async fn receive(&self, headers: &HeaderMap, body: Body) -> Result<Received, ApiError> {
        // A web page can post a form or plain text without asking first, but not JSON.
        let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let media_type = content_type.and_then(|text| text.split(';').next()).unwrap_or_default();
        if !media_type.trim().eq_ignore_ascii_case("application/json") {
            let why = "the Content-Type must be application/json";
            return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
        }
        tokio::time::timeout(CLIENT_TIMEOUT, self.read(body)).await.map_err(|_| {
            let why = format!("the body did not arrive within {CLIENT_TIMEOUT:?}");
            ApiError::new(StatusCode::REQUEST_TIMEOUT, why)
        })?
    }

    /// Reads a body. Only bytes that have arrived are counted, so announcing a large body reserves
    /// nothing.
    async fn read(&self, mut body: Body) -> Result<Received, ApiError> {
        let mut received = Received { bytes: Vec::new(), share: self.share(0)? };
        loop {
            let announced = body.size_hint().lower().saturating_add(received.bytes.len() as u64);
            if announced > MAX_BYTES as u64 {
                let why = format!("the body is larger than the limit of {} MiB", MAX_BYTES >> 20);
                return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, why));
            }
            let Some(frame) = body.frame().await else { return Ok(received) };
            let frame = frame.map_err(|_| ApiError::bad_request("the body is cut short"))?;
            if let Some(data) = frame.data_ref() {
                received.share.merge(self.share(data.len())?);
                received.bytes.extend_from_slice(data);
            }
        }
    }

    fn share(&self, bytes: usize) -> Result<OwnedSemaphorePermit, ApiError> {
        self.0.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX)).map_err(|_| {
            let limit = MAX_HELD_BYTES >> 20;
            ApiError::unavailable(format!("requests in progress hold the limit of {limit} MiB"))
        })
    }
}

impl Received {
    /// Returns the body as text that is not too deep to parse. It need not be valid JSON.
    pub fn json(&self) -> Result<&str, ApiError> {
        let json = str::from_utf8(&self.bytes);
        let json = json.map_err(|_| ApiError::bad_request("the body is not UTF-8"))?;
        if JsonShape::of(json).depth > MAX_DEPTH {
            let why = format!("the body is nested more than {MAX_DEPTH} deep");
            return Err(ApiError::bad_request(why));
        }
        Ok(json)
    }
}
