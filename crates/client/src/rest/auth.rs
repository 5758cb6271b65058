//! Calls to a catalog under a bearer token, OAuth2 client credentials or SigV4.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::lock::Mutex;
use icesonde_core::{Cause, Problem, Result};
use serde_json::Value as Json;
use url::form_urlencoded;

use super::refusal::{not_a_catalog, refusal, token_refusal};
use super::route::CatalogRoute;
use super::signing;
use crate::address::is_web_url;
use crate::http::{FetchMode, HttpRequest, is_valid_header};
use crate::http_client::HttpClient;
use crate::json::{PropertyMap, parse_json};
use crate::launcher;
use crate::network_diagnosis::Service;
use crate::response::{is_web_page, server_time};
use crate::settings::{
    CREDENTIAL, ConnectionSettings, HEADER_PREFIX, OAUTH_EXTRAS, OAUTH_URI, SCOPE, SIGNING_NAME,
    TOKEN, URI,
};
use crate::urls::origin_of;
use crate::write_request::{WriteResponse, WriteStatus};

/// The login to one catalog, which is renewed when it runs out.
pub(super) struct AuthSession {
    client: Rc<HttpClient>,
    settings: RefCell<ConnectionSettings>,
    /// The headers and the OAuth2 settings in the catalog's configuration, which the user's give
    /// way to if they are overrides.
    config: RefCell<AuthConfig>,
    route: Option<CatalogRoute>,
    /// This is locked while a new token is on its way.
    token: Mutex<Option<BearerToken>>,
    /// Whether a call has succeeded. Until one has, the user is not asked for new secrets.
    has_worked: Cell<bool>,
}

#[derive(Default)]
struct AuthConfig {
    defaults: ConnectionSettings,
    overrides: ConnectionSettings,
}

struct BearerToken {
    value: String,
    /// When to get another, by this computer's clock.
    renew_at_ms: i64,
}

/// Whether a call to the catalog is safe to repeat.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RestCall {
    /// It is retried after any failure that may pass.
    Read,
    /// It is sent again only after a refusal of its login.
    Change,
}

impl AuthSession {
    /// Starts with the token in `settings`, if there is one. Nothing is sent yet.
    pub(super) fn new(client: Rc<HttpClient>, settings: &ConnectionSettings) -> Result<Self> {
        Ok(Self {
            route: CatalogRoute::new(&*client.platform, settings)?,
            client,
            token: Mutex::new(given_token(settings)),
            settings: RefCell::new(settings.clone()),
            config: RefCell::default(),
            has_worked: Cell::new(false),
        })
    }

    /// Uses from now on the headers, the token and the token server in the catalog's configuration.
    pub(super) fn adopt_config(&self, defaults: &PropertyMap, overrides: &PropertyMap) {
        // A credential that was entered for a token server of the user's choice goes nowhere else.
        let takes_token_server = !self.settings.borrow().has(OAUTH_URI);
        let about_login = |properties: &PropertyMap| {
            let mut settings = ConnectionSettings::default();
            for (name, value) in properties {
                let is_usable = match name.strip_prefix(HEADER_PREFIX) {
                    Some(header) => is_valid_header(header, value),
                    None if name == OAUTH_URI => takes_token_server && is_web_url(value),
                    None => [TOKEN, SCOPE].contains(&name.as_str()) && is_valid_header(name, value),
                };
                if is_usable {
                    settings.set(name, value);
                }
            }
            settings
        };
        self.config.replace(AuthConfig {
            defaults: about_login(defaults),
            overrides: about_login(overrides),
        });

        let settings = self.effective_settings();
        if settings.get(TOKEN) != self.settings.borrow().get(TOKEN)
            && let Some(mut token) = self.token.try_lock()
        {
            *token = given_token(&settings);
        }
    }

    fn effective_settings(&self) -> ConnectionSettings {
        let config = self.config.borrow();
        config
            .defaults
            .clone()
            .merged(&self.settings.borrow())
            .merged(&config.overrides)
    }

    /// Sends a request that has been signed for the catalog's own address through the site, if
    /// that is the way to the catalog.
    fn routed(&self, mut request: HttpRequest) -> HttpRequest {
        if let Some(route) = &self.route {
            request.url = route.apply(request.url);
        }
        request
    }

    /// Gives the user's settings, with the secrets that were entered last.
    pub(super) fn settings(&self) -> ConnectionSettings {
        self.settings.borrow().clone()
    }

    /// Does as [`Self::fetch_body`], and parses the body.
    pub(super) async fn fetch_json(
        &self,
        request: HttpRequest,
        table_token: Option<&str>,
    ) -> Result<Json> {
        let url = without_query(&request.url).to_owned();
        let body = self.fetch_body(request, table_token).await?;
        parse_json(&body).map_err(|_| not_a_catalog().in_file(&url))
    }

    /// Sends a request that is safe to repeat, and gives the body of a successful reply.
    async fn fetch_body(&self, request: HttpRequest, table_token: Option<&str>) -> Result<Vec<u8>> {
        let response = self.send(request, table_token, RestCall::Read).await?;
        match response.status {
            WriteStatus::Done => Ok(response.body),
            WriteStatus::Absent(problem)
            | WriteStatus::Conflict(problem)
            | WriteStatus::Unknown(problem) => Err(problem),
        }
    }

    /// Sends a request, and renews a login that is refused. `table_token` takes the place of the
    /// session's own token until it is refused.
    pub(super) async fn send(
        &self,
        request: HttpRequest,
        mut table_token: Option<&str>,
        call: RestCall,
    ) -> Result<WriteResponse> {
        let with_url = |problem: Problem| problem.or_in_file(without_query(&request.url));
        let is_change = call == RestCall::Change;
        let mut has_retried = false;
        loop {
            let entered = self.settings();
            let settings = self.effective_settings();
            let token = match table_token {
                Some(token) => Some(token.to_owned()),
                None => self.current_token(&settings).await?,
            };
            let authorized =
                self.routed(self.authorize(request.clone(), &settings, token.as_deref())?);
            let reply = match call {
                RestCall::Read => self
                    .client
                    .send(&authorized, Service::Catalog)
                    .await
                    .map_err(with_url)?,
                RestCall::Change => match self.client.send_once(&authorized).await {
                    Ok(reply) => reply,
                    Err(problem) => return Ok(WriteStatus::Unknown(with_url(problem)).into()),
                },
            };

            let status = reply.head.status;
            let is_success = status == 200 || (is_change && matches!(status, 201 | 204));
            if is_success && !is_web_page(&reply) {
                self.has_worked.set(true);
                return Ok(WriteResponse {
                    date_ms: server_time(&reply.head, &[]),
                    body: reply.body.to_vec(),
                    ..WriteResponse::default()
                });
            }

            // An unknown setting counts as a secret, so the token is scrubbed from the reply too.
            let secrets = settings
                .clone()
                .with("sent", token.as_deref().unwrap_or_default());
            let from_launcher =
                launcher::own_failure(&reply).filter(|_| settings.names_launcher_catalog());
            let problem = with_url(from_launcher.unwrap_or_else(|| refusal(&reply, &secrets)));
            let may_have_taken_effect =
                is_change && (reply.head.leaves_outcome_unknown() || (200..300).contains(&status));
            match status {
                404 => return Ok(WriteStatus::Absent(problem).into()),
                409 => return Ok(WriteStatus::Conflict(problem).into()),
                _ if may_have_taken_effect => return Ok(WriteStatus::Unknown(problem).into()),
                _ => {}
            }

            let is_login_stale = matches!(problem.cause, Cause::WrongKey | Cause::KeysExpired);
            let has_corrected_clock =
                settings.has(SIGNING_NAME) && self.client.sync_clock(server_time(&reply.head, &[]));
            let can_get_new_token = is_login_stale && settings.has(CREDENTIAL);
            if is_login_stale && table_token.is_some() {
                table_token = None;
            } else if !has_retried && (has_corrected_clock || can_get_new_token) {
                // Another request may have replaced the refused token already.
                let mut current = self.token.lock().await;
                if is_login_stale
                    && current.as_ref().map(|current| &current.value) == token.as_ref()
                {
                    *current = None;
                }
                has_retried = true;
            } else if !is_login_stale || !self.replace_secrets(&entered, &problem).await {
                return Err(problem);
            }
        }
    }

    /// Asks for new secrets in place of some that once worked, and says whether there are any.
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

    /// Adds the user's headers, the token, and a signature if the catalog takes SigV4.
    fn authorize(
        &self,
        mut request: HttpRequest,
        settings: &ConnectionSettings,
        token: Option<&str>,
    ) -> Result<HttpRequest> {
        let is_sigv4 = settings.has(SIGNING_NAME);
        for (name, value) in settings.headers() {
            request = request.with_header(name, value);
        }
        if let Some(token) = token {
            let name = if is_sigv4 {
                "Original-Authorization"
            } else {
                "Authorization"
            };
            request = request.with_header(name, &format!("Bearer {token}"));
        }
        if !settings.secrets().is_empty() || token.is_some() {
            request.mode = FetchMode::Private;
        }

        if is_sigv4 {
            signing::sign(request, settings, self.client.now_ms())
        } else {
            Ok(request)
        }
    }

    /// Gives the token to send, if any. With a credential, it first gets a new one if that is due.
    async fn current_token(&self, settings: &ConnectionSettings) -> Result<Option<String>> {
        let mut token = self.token.lock().await;
        let is_due = |token: &BearerToken| self.client.platform.now_ms() >= token.renew_at_ms;
        if settings.has(CREDENTIAL) && token.as_ref().is_none_or(is_due) {
            let url = match settings.value(OAUTH_URI) {
                Some(url) => url.to_owned(),
                None => format!("{}/v1/oauth/tokens", settings.get(URI)),
            };
            let fresh = self
                .fetch_token(&url, settings)
                .await
                .map_err(|problem| problem.in_file(&url))?;
            *token = Some(fresh);
        }
        Ok(token.as_ref().map(|token| token.value.clone()))
    }

    /// Exchanges the client credential for a token, at the token server's `url`.
    async fn fetch_token(&self, url: &str, settings: &ConnectionSettings) -> Result<BearerToken> {
        let request = self.routed(token_request(url, settings));
        let asked_ms = self.client.platform.now_ms();
        let service = if origin_of(url) == origin_of(settings.get(URI)) {
            Service::Catalog
        } else {
            Service::TokenServer
        };
        let reply = self.client.send(&request, service).await?;

        let json = parse_json(&reply.body.to_vec()).unwrap_or_default();
        let value = json["access_token"]
            .as_str()
            .filter(|token| is_valid_header("token", token))
            .ok_or_else(|| token_refusal(&reply, settings))?;
        // A token is renewed when four fifths of its life have passed: 800 ms of each second.
        let renew_at_ms = match json["expires_in"].as_i64() {
            Some(seconds) => asked_ms.saturating_add(seconds.saturating_mul(800)),
            None => i64::MAX,
        };
        Ok(BearerToken {
            value: value.to_owned(),
            renew_at_ms,
        })
    }
}

fn token_request(url: &str, settings: &ConnectionSettings) -> HttpRequest {
    let credential = settings.get(CREDENTIAL);
    let (id, secret) = credential.split_once(':').unwrap_or(("", credential));
    let fields = [
        ("grant_type", "client_credentials"),
        ("client_id", id.trim()),
        ("client_secret", secret.trim()),
        ("scope", settings.value(SCOPE).unwrap_or("catalog")),
    ];
    let fields = fields
        .into_iter()
        .chain(OAUTH_EXTRAS.map(|name| (name, settings.get(name))))
        .filter(|(_, value)| !value.is_empty());
    let body = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fields)
        .finish();

    let mut request = HttpRequest::post(url, "application/x-www-form-urlencoded", body);
    // The catalog's headers are for its own host.
    if url.starts_with(&format!("{}/", settings.get(URI))) {
        for (name, value) in settings.headers() {
            request = request.with_header(name, value);
        }
    }
    request
}

/// Gives the token that the user entered, which is never due for renewal.
fn given_token(settings: &ConnectionSettings) -> Option<BearerToken> {
    Some(BearerToken {
        value: settings.value(TOKEN)?.to_owned(),
        renew_at_ms: i64::MAX,
    })
}

fn without_query(url: &str) -> &str {
    url.split('?').next().unwrap_or_default()
}
