//! Reads and lists Google Cloud Storage through its XML API, whose URLs and listings are S3's.

use icesonde_core::{Problem, Result};

use crate::endpoint::parse_endpoint;
use crate::http::{HttpRequest, is_valid_header};
use crate::s3::S3Client;
use crate::settings::{ConnectionSettings, GOOGLE_ENDPOINT, GOOGLE_TOKEN, GOOGLE_USER_PROJECT};
use crate::store_request::StoreRequest;

const DEFAULT_ENDPOINT: &str = "https://storage.googleapis.com";
const USER_PROJECT_HEADER: &str = "x-goog-user-project";

/// Makes the GET of an object or of a listing, with the token in `settings` if there is one.
pub(crate) fn request(request: StoreRequest, settings: &ConnectionSettings) -> Result<HttpRequest> {
    let endpoint = settings.value(GOOGLE_ENDPOINT).unwrap_or(DEFAULT_ENDPOINT);
    let client = S3Client::unsigned_at(parse_endpoint(endpoint, "Google endpoint")?);
    let mut get = HttpRequest::get(client.unsigned_url(request)?);

    if let Some(project) = settings.value(GOOGLE_USER_PROJECT) {
        if !is_valid_header(USER_PROJECT_HEADER, project) {
            return Err(Problem::bad_input(format!(
                "{GOOGLE_USER_PROJECT} is not a valid project id"
            )));
        }
        get = get.with_header(USER_PROJECT_HEADER, project);
    }
    match settings.value(GOOGLE_TOKEN) {
        Some(token) => get.with_bearer_token(token),
        None => Ok(get),
    }
}
