//! Gets presigned URLs from a site's signer, in batches. The protocol is public, and described in the docs.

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
use crate::s3::{ListDepth, S3Request};
use crate::settings::ConnectionSettings;

const VERSION: u64 = 1;
const MAX_BATCH_SIZE: usize = 100;
/// Long enough for the reads that a worker asked for together to arrive.
const GATHER_MS: u32 = 4;
const MAX_CACHED_ANSWERS: usize = 10_000;
const DEFAULT_LIFETIME_SECONDS: i64 = 300;

/// Requests are keyed by their JSON.
pub(crate) struct SignerClient {
    client: Rc<HttpClient>,
    url: String,
    waiting: RefCell<Vec<Json>>,
    /// With the time until which each is used.
    answers: RefCell<HashMap<String, (Result<String>, i64)>>,
    /// Held by whoever sends the next batch.
    sending: Mutex<()>,
}

impl SignerClient {
    pub(crate) fn new(client: Rc<HttpClient>, url: &str) -> Self {
        let (waiting, answers) = Default::default();
        Self {
            client,
            url: url.to_owned(),
            waiting,
            answers,
            sending: Mutex::new(()),
        }
    }

    pub(crate) async fn url(&self, s3_request: S3Request<'_>) -> Result<String> {
        let request = request_json(s3_request);
        if let Some(answer) = self.cached_url(&request) {
            return answer;
        }
        self.waiting.borrow_mut().push(request.clone());
        let _sending = self.sending.lock().await;
        if let Some(answer) = self.cached_url(&request) {
            return answer;
        }
        self.client.platform.pause(GATHER_MS).await;
        let mut batch = vec![request];
        for other in self.waiting.take() {
            match batch.contains(&other) || self.cached_url(&other).is_some() {
                false if batch.len() < MAX_BATCH_SIZE => batch.push(other),
                false => self.waiting.borrow_mut().push(other),
                true => {}
            }
        }
        let answers = self.sign(&batch).await;
        let mut kept = self.answers.borrow_mut();
        if kept.len() > MAX_CACHED_ANSWERS {
            kept.clear();
        }
        // A failure is kept just long enough for the rest of its batch to see it.
        let of = |index: usize| match answers
            .as_ref()
            .map(|(urls, seconds)| (urls[index].clone(), seconds))
        {
            Ok((Ok(url), seconds)) => (Ok(url), self.client.platform.now_ms() + seconds * 500),
            Ok((Err(problem), _)) => (Err(problem), self.client.platform.now_ms() + 500),
            Err(problem) => (Err(problem.clone()), self.client.platform.now_ms() + 500),
        };
        kept.extend(
            batch
                .iter()
                .enumerate()
                .map(|(index, request)| (request.to_string(), of(index))),
        );
        of(0).0
    }

    pub(crate) fn forget(&self, s3_request: S3Request) {
        self.answers
            .borrow_mut()
            .remove(&request_json(s3_request).to_string());
    }

    fn cached_url(&self, request: &Json) -> Option<Result<String>> {
        let (answer, until) = self.answers.borrow().get(&request.to_string())?.clone();
        (self.client.platform.now_ms() < until).then_some(answer)
    }

    /// One result for each request, and how many seconds the URLs last.
    async fn sign(&self, batch: &[Json]) -> Result<(Vec<Result<String>>, i64)> {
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
        let failed = |cause, detail: String, remedy| {
            Err(Problem::new(cause, detail)
                .in_file(&self.url)
                .remedy(remedy))
        };
        let json = parse_json(&reply.body.to_vec()).unwrap_or_default();
        let results = json["results"]
            .as_array()
            .filter(|all| all.len() == batch.len() && json["version"] == VERSION);
        match (reply.head.status, results) {
            (200, Some(results)) => {
                let seconds = json["expires-in"]
                    .as_i64()
                    .unwrap_or(DEFAULT_LIFETIME_SECONDS);
                Ok((
                    results.iter().map(result).collect(),
                    seconds.clamp(1, 604_800),
                ))
            }
            (0 | 401 | 403, _) => failed(
                Cause::WrongKey,
                "the signer does not know you".into(),
                "Open it in a new tab, log in, and try again.",
            ),
            (status, _) if reply.head.is_transient() => failed(
                Cause::Unavailable,
                format!("the signer is busy or failing (HTTP {status})"),
                "Try again in a moment.",
            ),
            (status, _) => failed(
                Cause::WrongService,
                format!(
                    "the reply is not in version {VERSION} of the signer protocol (HTTP {status})"
                ),
                "Check the signer's address in icesonde.json.",
            ),
        }
    }
}

fn request_json(s3_request: S3Request) -> Json {
    let location = format!("s3://{}", s3_request.path);
    let Some(listing) = s3_request.listing else {
        return json!({ "get": location });
    };
    let delimiter = (listing.depth == ListDepth::Direct).then_some("/");
    json!({ "list": location, "delimiter": delimiter, "max-keys": listing.limit, "continuation-token": listing.token })
}

fn result(json: &Json) -> Result<String> {
    json["url"]
        .as_str()
        .filter(|url| is_web_url(url))
        .map(str::to_owned)
        .ok_or_else(|| {
            let reason = ConnectionSettings::default()
                .scrub(json["error"].as_str().unwrap_or("it gave no reason"));
            Problem::new(
                Cause::Denied,
                format!("the signer will not sign it: {reason}"),
            )
            .remedy("Ask whoever runs this site.")
        })
}
