//! Gets presigned URLs from a site's signer, in batches. The protocol is public, and described in
//! the docs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::lock::Mutex;
use icesonde_core::{Cause, Problem, Result};
use serde_json::{Value as Json, json};

use crate::address::is_web_url;
use crate::http::{FetchMode, HttpRequest};
use crate::http_client::HttpClient;
use crate::json::parse_json;
use crate::network_diagnosis::Service;
use crate::response::ResponseHead;
use crate::settings::ConnectionSettings;
use crate::store_request::{ListDepth, StoreRequest};

const VERSION: u64 = 1;
const MAX_BATCH_SIZE: usize = 100;
/// This is long enough for the reads that a worker asked for together to arrive.
const GATHER_MS: u32 = 4;
const MAX_CACHED_ANSWERS: usize = 10_000;
const DEFAULT_LIFETIME_SECONDS: i64 = 300;
const MAX_LIFETIME_SECONDS: i64 = 7 * 24 * 3600;
/// A failure is cached just long enough for the rest of its batch to see it.
const FAILURE_CACHE_MS: i64 = 500;

/// Asks a signer for URLs, and caches each for half of its lifetime.
pub(crate) struct SignerClient {
    client: Rc<HttpClient>,
    url: String,
    /// The requests that the next batch may take along.
    waiting: RefCell<Vec<Json>>,
    /// The signer's answers, by the JSON text of their requests.
    answers: RefCell<HashMap<String, SignerAnswer>>,
    /// This is held by whoever sends the next batch.
    sending: Mutex<()>,
}

struct SignerAnswer {
    url: Result<String>,
    usable_until_ms: i64,
}

struct SignedBatch {
    /// One result for each request, in their order.
    urls: Vec<Result<String>>,
    lifetime_seconds: i64,
}

impl SignerClient {
    /// Makes a client of the signer at `url`. Nothing is sent until a URL is wanted.
    pub(crate) fn new(client: Rc<HttpClient>, url: &str) -> Self {
        Self {
            client,
            url: url.to_owned(),
            waiting: RefCell::default(),
            answers: RefCell::default(),
            sending: Mutex::new(()),
        }
    }

    /// Gives a presigned URL for a read or a listing, from the cache or from the next batch.
    pub(crate) async fn url(&self, store_request: StoreRequest<'_>) -> Result<String> {
        let request = request_json(store_request);
        if let Some(url) = self.cached_url(&request) {
            return url;
        }

        self.waiting.borrow_mut().push(request.clone());
        let _sending = self.sending.lock().await;
        // The batch that was under way may have taken this request along.
        if let Some(url) = self.cached_url(&request) {
            return url;
        }

        self.client.platform.pause(GATHER_MS).await;
        let batch = self.take_batch(request);
        let signed = self.sign(&batch).await;
        self.cache(&batch, &signed);
        signed?.urls[0].clone()
    }

    /// Drops the cached URL for a request, after the store has refused it.
    pub(crate) fn forget(&self, store_request: StoreRequest) {
        let key = request_json(store_request).to_string();
        self.answers.borrow_mut().remove(&key);
    }

    fn cached_url(&self, request: &Json) -> Option<Result<String>> {
        let answers = self.answers.borrow();
        let answer = answers.get(&request.to_string())?;
        let is_usable = self.client.platform.now_ms() < answer.usable_until_ms;
        is_usable.then(|| answer.url.clone())
    }

    /// Makes a batch of `first`, and of as many waiting requests without an answer as fit.
    fn take_batch(&self, first: Json) -> Vec<Json> {
        let mut batch = vec![first];
        for request in self.waiting.take() {
            if batch.contains(&request) || self.cached_url(&request).is_some() {
                continue;
            }
            if batch.len() < MAX_BATCH_SIZE {
                batch.push(request);
            } else {
                self.waiting.borrow_mut().push(request);
            }
        }
        batch
    }

    fn cache(&self, batch: &[Json], signed: &Result<SignedBatch>) {
        let mut answers = self.answers.borrow_mut();
        if answers.len() > MAX_CACHED_ANSWERS {
            answers.clear();
        }

        for (index, request) in batch.iter().enumerate() {
            let url = match signed {
                Ok(signed) => signed.urls[index].clone(),
                Err(problem) => Err(problem.clone()),
            };
            let cache_ms = match signed {
                Ok(signed) if url.is_ok() => signed.lifetime_seconds * 1000 / 2,
                _ => FAILURE_CACHE_MS,
            };
            let answer = SignerAnswer {
                url,
                usable_until_ms: self.client.platform.now_ms() + cache_ms,
            };
            answers.insert(request.to_string(), answer);
        }
    }

    async fn sign(&self, batch: &[Json]) -> Result<SignedBatch> {
        let body = json!({ "version": VERSION, "requests": batch }).to_string();
        let request = HttpRequest {
            mode: FetchMode::WithCookies,
            ..HttpRequest::post(&self.url, "application/json", body)
        };
        let reply = self
            .client
            .send(&request, Service::Signer)
            .await
            .map_err(|problem| problem.in_file(&self.url))?;

        let json = parse_json(&reply.body.to_vec()).unwrap_or_default();
        if reply.head.status == 200
            && json["version"] == VERSION
            && let Some(results) = json["results"].as_array()
            && results.len() == batch.len()
        {
            let lifetime_seconds = json["expires-in"]
                .as_i64()
                .unwrap_or(DEFAULT_LIFETIME_SECONDS)
                .clamp(1, MAX_LIFETIME_SECONDS);
            Ok(SignedBatch {
                urls: results.iter().map(signed_url).collect(),
                lifetime_seconds,
            })
        } else {
            Err(batch_failure(&reply.head).in_file(&self.url))
        }
    }
}

fn batch_failure(head: &ResponseHead) -> Problem {
    let status = head.status;
    if matches!(status, 0 | 401 | 403) {
        Problem::new(Cause::WrongKey, "you are not logged in to the signer")
            .with_remedy("Open the signer in a new tab, log in, and try again.")
    } else if head.is_transient() {
        let detail = format!("the signer is busy or failing (HTTP {status})");
        Problem::new(Cause::Unavailable, detail).with_remedy("Try again in a moment.")
    } else {
        let detail = format!(
            "the response does not follow version {VERSION} of the signer protocol (HTTP {status})"
        );
        Problem::new(Cause::WrongService, detail)
            .with_remedy("Check the signer's address in icesonde.json.")
    }
}

fn request_json(store_request: StoreRequest) -> Json {
    let location = format!("s3://{}", store_request.path);
    let Some(listing) = store_request.listing else {
        return json!({ "get": location });
    };
    let delimiter = (listing.depth == ListDepth::Direct).then_some("/");
    json!({
        "list": location,
        "delimiter": delimiter,
        "max-keys": listing.limit,
        "continuation-token": listing.token,
    })
}

/// Reads the signer's result for one request, which is a URL or a refusal.
fn signed_url(result: &Json) -> Result<String> {
    if let Some(url) = result["url"].as_str()
        && is_web_url(url)
    {
        return Ok(url.to_owned());
    }
    let reason = result["error"].as_str().unwrap_or("no reason was given");
    let reason = ConnectionSettings::default().scrub(reason);
    let detail = format!("the signer refused to sign the request: {reason}");
    Err(Problem::new(Cause::Denied, detail).with_remedy("Ask whoever runs this site."))
}
