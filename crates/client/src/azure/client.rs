//! Makes the requests to Azure Storage, under a SAS or a bearer token.

use icesonde_core::Result;
use url::form_urlencoded;

use super::container::AzureContainer;
use crate::http::HttpRequest;
use crate::settings::{AZURE_ENDPOINT, AZURE_SAS_TOKEN, AZURE_TOKEN, ConnectionSettings};
use crate::store_request::{ListDepth, StoreRequest};
use crate::time::parse_iso_time;
use crate::urls::{encode_path, encode_query};

/// A bearer token needs a version of the API to be named. Since this one, a listing marks folders.
const API_VERSION: &str = "2021-08-06";

/// One container's address, and the secret for it if there is one. It sends nothing itself.
pub(crate) struct AzureClient {
    container_url: String,
    sas_token: Option<String>,
    bearer_token: Option<String>,
}

impl AzureClient {
    /// Takes from `settings` the secret that is for this container's account, or else for any.
    pub(crate) fn new(container: AzureContainer, settings: &ConnectionSettings) -> Self {
        let endpoint = settings
            .value(AZURE_ENDPOINT)
            .map_or_else(|| container.blob_endpoint(), str::to_owned);
        let sas_token = container
            .setting_suffixes()
            .iter()
            .find_map(|suffix| settings.value(&format!("{AZURE_SAS_TOKEN}{suffix}")))
            .or(settings.value(AZURE_SAS_TOKEN));
        Self {
            container_url: format!("{}/{}", endpoint.trim_end_matches('/'), container.name),
            sas_token: sas_token.map(|token| token.trim_start_matches('?').to_owned()),
            bearer_token: settings.value(AZURE_TOKEN).map(str::to_owned),
        }
    }

    /// Whether there is neither a SAS nor a token.
    pub(crate) fn is_anonymous(&self) -> bool {
        self.sas_token.is_none() && self.bearer_token.is_none()
    }

    /// Gives when the SAS expires, in milliseconds since 1970, if it says so.
    pub(crate) fn expires_ms(&self) -> Option<i64> {
        let mut parameters = form_urlencoded::parse(self.sas_token.as_ref()?.as_bytes());
        let (_, expiry) = parameters.find(|(name, _)| name == "se")?;
        // A SAS may leave out the seconds, or all of the time.
        let midnight = "T00:00:00Z";
        let written = expiry.trim_end_matches('Z');
        let left_out = midnight.get(written.len().checked_sub("2000-01-01".len())?..);
        parse_iso_time(&format!("{written}{}", left_out.unwrap_or("Z")))
    }

    /// Makes the GET of a blob or of a listing. With a SAS its URL is a bearer secret.
    pub(crate) fn request(&self, request: StoreRequest) -> Result<HttpRequest> {
        let url = blob_url(&self.container_url, request);
        if let Some(sas_token) = &self.sas_token {
            let separator = if request.listing.is_some() { '&' } else { '?' };
            return Ok(HttpRequest::get(format!("{url}{separator}{sas_token}")));
        }
        match &self.bearer_token {
            Some(token) => HttpRequest::get(url)
                .with_header("x-ms-version", API_VERSION)
                .with_bearer_token(token),
            None => Ok(HttpRequest::get(url)),
        }
    }
}

/// Gives the URL of a blob or of a listing, with no secret in it.
pub(crate) fn blob_url(container_url: &str, request: StoreRequest) -> String {
    let Some(listing) = request.listing else {
        return format!("{container_url}/{}", encode_path(request.key()));
    };

    // Only its metadata tells a Data Lake folder from an empty file, in older versions of the API.
    let mut query = vec![
        ("restype", "container".to_owned()),
        ("comp", "list".to_owned()),
        ("include", "metadata".to_owned()),
        ("prefix", request.key().to_owned()),
    ];
    if listing.depth == ListDepth::Direct {
        query.push(("delimiter", "/".to_owned()));
    }
    query.extend(listing.limit.map(|limit| ("maxresults", limit.to_string())));
    query.extend(listing.token.map(|token| ("marker", token.to_owned())));
    format!("{container_url}?{}", encode_query(&query))
}
