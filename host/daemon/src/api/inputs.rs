//! The objects in a request's body. They are parsed one at a time, and kept as text.

use std::sync::Arc;

use http::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use trimtab_core::files::{Input, Origin};

use crate::http::{ApiError, ensure_parsable};

/// The namespace of an object that names none.
pub const NAMESPACE: &str = "default";
const MAX_OBJECTS: usize = 50_000;

pub fn parse<'a, T: Deserialize<'a>>(body: &'a str) -> Result<T, ApiError> {
    serde_json::from_str::<IgnoredAny>(body)
        .map_err(|error| ApiError::bad_request(format!("the body is not JSON: {error}")))?;
    if !body.trim_start().starts_with('{') {
        return Err(ApiError::bad_request("the body is not a JSON object"));
    }
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(body))
        .map_err(|error| ApiError::bad_request(error.to_string().trim_start_matches(".: ")))
}

/// Makes inputs of a member of the body. Their origins count from 1, so `objects:1` is the first.
pub fn inputs(member: &str, objects: &[&RawValue]) -> Result<Vec<Input>, ApiError> {
    if objects.len() > MAX_OBJECTS {
        let why = format!("there are more than {MAX_OBJECTS} {member}");
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, why));
    }
    let file: Arc<str> = member.into();
    let input = |(object, line): (&&RawValue, usize)| {
        let origin = Origin { file: file.clone(), line };
        ensure_parsable(object.get(), &origin)?;
        let value = serde_json::from_str(object.get())
            .map_err(|error| ApiError::bad_request(format!("{origin}: {error}")))?;
        Input::new(origin, value).map_err(refused)
    };
    objects.iter().zip(1..).map(input).collect()
}

pub fn refused(error: anyhow::Error) -> ApiError {
    ApiError::bad_request(format!("{error:#}"))
}
