//! Calls to a catalog under a bearer token, OAuth2 client credentials or SigV4, and what their refusals mean.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::lock::Mutex;
use icesonde_core::{Cause, Problem, Result};
use serde_json::Value as Json;
use url::form_urlencoded;

use super::refusal::{not_a_catalog, refusal};
use crate::http::{FetchMode, HttpRequest, is_valid_header};
use crate::http_client::HttpClient;
use crate::json::parse_json;
use crate::network_diagnosis::Service;
use crate::response::{is_web_page, server_time};
use crate::settings::{
    CREDENTIAL, ConnectionSettings, OAUTH_EXTRAS, OAUTH_URI, SCOPE, SIGNING_NAME, TOKEN, URI,
};
use crate::write_request::{WriteResponse, WriteStatus};

pub(super) struct AuthSession {
    client: Rc<HttpClient>,
    settings: RefCell<ConnectionSettings>,
    /// With the time at which to get another. Locked while one is on its way.
    token: Mutex<Option<(String, i64)>>,
    has_worked: Cell<bool>,
}

impl AuthSession {
    pub(crate) fn new(client: Rc<HttpClient>, settings: &ConnectionSettings) -> Self {
        Self {
            client,
            token: Mutex::new(given_token(settings)),
            settings: RefCell::new(settings.clone()),
            has_worked: Cell::new(false),
        }
    }

    pub(crate) fn settings(&self) -> ConnectionSettings {
        self.settings.borrow().clone()
    }

    pub(crate) async fn json(
        &self,
        request: HttpRequest,
        table_token: Option<&str>,
    ) -> Result<Json> {
        let file = without_query(&request.url).to_owned();
        parse_json(&self.call(request, table_token).await?)
            .map_err(|_| not_a_catalog().in_file(&file))
    }

    /// The body of a successful reply. `table_token` replaces the caller's own until it is refused.
    pub(crate) async fn call(
        &self,
        request: HttpRequest,
        table_token: Option<&str>,
    ) -> Result<Vec<u8>> {
        match self.exchange(request, table_token, false).await? {
            WriteResponse {
                verdict:
                    WriteStatus::Absent(problem)
                    | WriteStatus::Conflict(problem)
                    | WriteStatus::Unknown(problem),
                ..
            } => Err(problem),
            response => Ok(response.body),
        }
    }

    /// A change is sent again only after a refusal of its login.
    pub(crate) async fn exchange(
        &self,
        request: HttpRequest,
        mut table_token: Option<&str>,
        is_change: bool,
    ) -> Result<WriteResponse> {
        let mut has_retried = false;
        let in_file = |problem: Problem| problem.or_in_file(without_query(&request.url));
        loop {
            let settings = self.settings();
            let token = match table_token {
                Some(token) => Some(token.to_owned()),
                None => self.token(&settings).await?,
            };
            let signed = self.authorized(request.clone(), &settings, token.as_deref())?;
            let reply = match is_change {
                false => self
                    .client
                    .send(&signed, Service::Catalog)
                    .await
                    .map_err(in_file)?,
                true => match self.client.send_once(&signed).await {
                    Ok(reply) => reply,
                    Err(problem) => return Ok(WriteStatus::Unknown(in_file(problem)).into()),
                },
            };
            let status = reply.head.status;
            if (status == 200 || is_change && matches!(status, 201 | 204)) && !is_web_page(&reply) {
                self.has_worked.set(true);
                let (date_ms, body) = (server_time(&reply.head, &[]), reply.body.to_vec());
                return Ok(WriteResponse {
                    date_ms,
                    body,
                    ..WriteResponse::default()
                });
            }
            let problem = in_file(refusal(
                &reply,
                &settings
                    .clone()
                    .with("sent", token.as_deref().unwrap_or_default()),
            ));
            match status {
                404 => return Ok(WriteStatus::Absent(problem).into()),
                409 => return Ok(WriteStatus::Conflict(problem).into()),
                _ if is_change
                    && (reply.head.leaves_outcome_unknown() || (200..300).contains(&status)) =>
                {
                    return Ok(WriteStatus::Unknown(problem).into());
                }
                _ => {}
            }
            let is_stale = matches!(problem.cause, Cause::WrongKey | Cause::KeysExpired);
            let has_new_time =
                settings.has(SIGNING_NAME) && self.client.sync_clock(server_time(&reply.head, &[]));
            if is_stale && table_token.take().is_some() {
                continue;
            }
            if !has_retried && (has_new_time || (is_stale && settings.has(CREDENTIAL))) {
                self.token
                    .lock()
                    .await
                    .take_if(|(current, _)| is_stale && Some(&*current) == token.as_ref());
                has_retried = true;
            } else if !is_stale || !self.replace_secrets(&settings, &problem).await {
                return Err(problem);
            }
        }
    }

    async fn replace_secrets(&self, stale: &ConnectionSettings, problem: &Problem) -> bool {
        if !self.has_worked.get() || stale.secrets().is_empty() {
            return false;
        }
        let Some(fresh) = self.client.platform.new_secrets(stale, problem).await else {
            return false;
        };
        self.settings
            .replace(stale.public().merged(&fresh.secrets()));
        *self.token.lock().await = given_token(&fresh);
        true
    }

    fn authorized(
        &self,
        request: HttpRequest,
        settings: &ConnectionSettings,
        token: Option<&str>,
    ) -> Result<HttpRequest> {
        let mut request = settings
            .headers()
            .fold(request, |request, (name, value)| request.with(name, value));
        if let Some(token) = token {
            let name = if settings.has(SIGNING_NAME) {
                "Original-Authorization"
            } else {
                "Authorization"
            };
            request = request.with(name, &format!("Bearer {token}"));
        }
        if !settings.secrets().is_empty() || token.is_some() {
            request.mode = FetchMode::Private;
        }
        if settings.has(SIGNING_NAME) {
            super::sigv4::sign(request, settings, self.client.now_ms())
        } else {
            Ok(request)
        }
    }

    async fn token(&self, settings: &ConnectionSettings) -> Result<Option<String>> {
        let mut token = self.token.lock().await;
        if settings.has(CREDENTIAL)
            && token
                .as_ref()
                .is_none_or(|(_, renew_ms)| self.client.platform.now_ms() >= *renew_ms)
        {
            let usual = format!("{}/v1/oauth/tokens", settings.get(URI));
            let url = if settings.has(OAUTH_URI) {
                settings.get(OAUTH_URI)
            } else {
                &usual
            };
            *token = Some(
                self.exchange_credential(url, settings)
                    .await
                    .map_err(|problem| problem.in_file(url))?,
            );
        }
        Ok(token.as_ref().map(|(token, _)| token.clone()))
    }

    async fn exchange_credential(
        &self,
        url: &str,
        settings: &ConnectionSettings,
    ) -> Result<(String, i64)> {
        let (id, secret) = settings
            .get(CREDENTIAL)
            .split_once(':')
            .unwrap_or(("", settings.get(CREDENTIAL)));
        let scope = if settings.has(SCOPE) {
            settings.get(SCOPE)
        } else {
            "catalog"
        };
        let fields = [
            ("grant_type", "client_credentials"),
            ("client_id", id.trim()),
            ("client_secret", secret.trim()),
            ("scope", scope),
        ];
        let fields = fields
            .into_iter()
            .chain(OAUTH_EXTRAS.map(|name| (name, settings.get(name))));
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields.filter(|(_, value)| !value.is_empty()))
            .finish();
        // The catalog's headers are for its own host.
        let headers = settings
            .headers()
            .filter(|_| url.starts_with(&format!("{}/", settings.get(URI))));
        let request = headers.fold(
            HttpRequest::post(url, "application/x-www-form-urlencoded", body),
            |request, (name, value)| request.with(name, value),
        );
        let asked_ms = self.client.platform.now_ms();
        let reply = self.client.send(&request, Service::Catalog).await?;
        let json = parse_json(&reply.body.to_vec()).unwrap_or_default();
        match json["access_token"].as_str().filter(|token| is_valid_header("token", token)) {
            // Renewed when four fifths of its life have passed.
            Some(token) => Ok((
                token.to_owned(),
                json["expires_in"]
                    .as_i64()
                    .map_or(i64::MAX, |seconds| asked_ms.saturating_add(seconds.saturating_mul(800))),
            )),
            None => Err(match refusal(&reply, settings) {
                problem if matches!(reply.head.status, 400 | 401 | 403) => {
                    Problem { cause: Cause::WrongKey, ..problem }.remedy(
                        "Check the credential, written as id:secret, and the scope. Polaris wants PRINCIPAL_ROLE:ALL.",
                    )
                }
                problem if problem.cause == Cause::Unavailable => problem,
                problem => problem.remedy("Give the address of the catalog's token server, under More settings."),
            }),
        }
    }
}

fn given_token(settings: &ConnectionSettings) -> Option<(String, i64)> {
    settings
        .has(TOKEN)
        .then(|| (settings.get(TOKEN).to_owned(), i64::MAX))
}

fn without_query(url: &str) -> &str {
    url.split('?').next().unwrap_or_default()
}
