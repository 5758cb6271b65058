//! Sends the protocol's requests to one coordinator, under one login.

use std::rc::Rc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use icesonde_core::name::trim_pasted;
use icesonde_core::units::shorten;
use icesonde_core::{Cause, Problem, Result};

use super::connection::{TrinoAuth, TrinoConnection};
use crate::endpoint::{AddressSpace, address_space};
use crate::http::{FetchMode, HttpMethod, HttpRequest, HttpResponse, is_valid_header};
use crate::http_client::HttpClient;
use crate::launcher;
use crate::network_diagnosis::Service;
use crate::platform::Platform;

const STATEMENT_PATH: &str = "v1/statement";
const MAX_QUOTED_CHARACTERS: usize = 200;

/// A coordinator with a login. The login goes only to the address that it was made with.
pub struct TrinoClient {
    http: Rc<HttpClient>,
    /// The URL that the protocol's paths are below.
    root: String,
    /// The address and the user, as they may be shown.
    label: String,
    /// The headers that say who the user is.
    login: Vec<(String, String)>,
    /// It is kept only to be taken out of a server's words.
    secret: String,
}

impl TrinoClient {
    /// Checks what the user typed. It sends nothing.
    pub fn new(
        platform: Rc<dyn Platform>,
        connection: &TrinoConnection,
        secret: &str,
    ) -> Result<Rc<Self>> {
        let root = connection.root_url(&platform.site_url())?;
        let is_private = root.scheme() == "https" || address_space(&root) == AddressSpace::Loopback;
        if connection.auth != TrinoAuth::None && !is_private {
            return Err(Problem::refused(
                format!("the {} would be sent unencrypted", connection.auth.name()),
                "Use Trino's https:// address. Trino itself accepts no secret over plain HTTP.",
            ));
        }

        let user = trim_pasted(&connection.user);
        let secret = match connection.auth {
            TrinoAuth::None => "",
            TrinoAuth::Password => secret,
            TrinoAuth::Token => trim_pasted(secret).trim_start_matches("Bearer "),
        };
        let address = root.as_str().trim_end_matches('/');
        Ok(Rc::new(Self {
            login: login_headers(connection.auth, user, secret)?,
            http: HttpClient::new(platform),
            label: match user {
                "" => address.to_owned(),
                user => format!("{address}, as {user}"),
            },
            root: root.into(),
            secret: secret.to_owned(),
        }))
    }

    /// Gives the client for the launcher's `--trino`, if it was started with that. The launcher
    /// adds the login.
    pub fn of_launcher(platform: Rc<dyn Platform>) -> Option<Rc<Self>> {
        let trino = platform.launcher()?.trino?;
        Some(Rc::new(Self {
            root: format!("{}trino/", platform.site_url()),
            http: HttpClient::new(platform),
            label: format!("{}, through the launcher", trino.label),
            login: Vec::new(),
            secret: String::new(),
        }))
    }

    /// Says where statements go, and as whom.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Submits a statement. Trino starts it only when its `nextUri` is first read, so this request
    /// is safe to repeat.
    pub(super) async fn submit(
        &self,
        sql: &str,
        headers: Vec<(String, String)>,
    ) -> Result<HttpResponse> {
        let url = format!("{}{STATEMENT_PATH}", self.root);
        let mut request = HttpRequest::post(&url, "text/plain; charset=utf-8", sql.to_owned());
        request.headers.extend(headers);
        self.send(request).await
    }

    /// Reads a query's `nextUri`, or cancels the query with a DELETE of it.
    ///
    /// Only the URI's end is used. Behind a proxy Trino names a host that the page cannot reach,
    /// and the login must not go to whichever host a reply names.
    pub(super) async fn follow(&self, method: HttpMethod, next_uri: &str) -> Result<HttpResponse> {
        let is_plain =
            |character: char| character.is_ascii_alphanumeric() || "/_-".contains(character);
        let (_, rest) = next_uri
            .split_once(&format!("/{STATEMENT_PATH}/"))
            .filter(|(_, rest)| rest.chars().all(is_plain))
            .ok_or_else(not_trino)?;
        self.send(HttpRequest {
            method,
            mode: FetchMode::Private,
            ..HttpRequest::get(format!("{}{STATEMENT_PATH}/{rest}", self.root))
        })
        .await
    }

    async fn send(&self, mut request: HttpRequest) -> Result<HttpResponse> {
        request.headers.extend(self.login.iter().cloned());
        let reply = self.http.send(&request, Service::Trino).await?;
        if matches!(reply.head.status, 200 | 204) {
            return Ok(reply);
        }
        Err(launcher::own_failure(&reply).unwrap_or_else(|| self.failure(request.method, &reply)))
    }

    fn failure(&self, method: HttpMethod, reply: &HttpResponse) -> Problem {
        let status = reply.head.status;
        let words = self.server_words(reply);
        match status {
            401 => Problem::new(Cause::WrongKey, format!("Trino refused the login{words}"))
                .with_remedy("Connect again with the right user, and a password or a new token."),
            403 => Problem::new(Cause::Denied, format!("Trino refused the request{words}"))
                .with_remedy("Check the user, and that the address starts with https://."),
            0 | 300..400 => Problem::new(Cause::WrongService, "the address redirects")
                .with_remedy("Give the coordinator's own address. A login page cannot be used."),
            404 | 410 if method != HttpMethod::Post => {
                Problem::new(Cause::NotFound, "Trino no longer knows the query")
                    .with_remedy("The coordinator has restarted, or has abandoned the query.")
            }
            404 | 405 | 501 => not_trino(),
            400..=499 => Problem::new(
                Cause::Refused,
                format!("the server returned HTTP {status}{words}"),
            )
            .with_remedy("Check that the address is Trino's, and check any proxy in front of it."),
            _ => Problem::new(
                Cause::Unavailable,
                format!("Trino returned HTTP {status}{words}"),
            ),
        }
    }

    /// Gives the first line of an error in plain text, after a colon, or else nothing.
    fn server_words(&self, reply: &HttpResponse) -> String {
        let body = String::from_utf8_lossy(&reply.body.to_vec()).into_owned();
        let line = body
            .lines()
            .next()
            .unwrap_or_default()
            .trim_end_matches('.');
        let quotes_login = (!self.secret.is_empty() && line.contains(&self.secret))
            || self
                .login
                .iter()
                .any(|(name, value)| name == "Authorization" && line.contains(value));
        if line.is_empty() || line.starts_with(['<', '{']) || quotes_login {
            return String::new();
        }
        format!(": {}", shorten(line, MAX_QUOTED_CHARACTERS))
    }
}

/// Reports a reply that is not of Trino's protocol.
pub(super) fn not_trino() -> Problem {
    Problem::new(
        Cause::WrongService,
        "the server's response is not from Trino",
    )
    .with_remedy("Give the address of Trino's coordinator, as you would for the Trino CLI.")
}

fn login_headers(auth: TrinoAuth, user: &str, secret: &str) -> Result<Vec<(String, String)>> {
    if user.is_empty() && auth != TrinoAuth::Token {
        return Err(Problem::bad_input("the user name is empty"));
    }
    if secret.is_empty() && auth != TrinoAuth::None {
        return Err(Problem::bad_input(format!("the {} is empty", auth.name())));
    }

    let mut headers = Vec::new();
    // With a password, Trino takes the name from that, and may map it to another.
    if !user.is_empty() && auth != TrinoAuth::Password {
        headers.push(("X-Trino-User".to_owned(), user.to_owned()));
    }
    let authorization = match auth {
        TrinoAuth::None => None,
        TrinoAuth::Password => Some(basic_authorization(user, secret)?),
        TrinoAuth::Token => Some(format!("Bearer {secret}")),
    };
    headers.extend(authorization.map(|value| ("Authorization".to_owned(), value)));

    if !headers
        .iter()
        .all(|(name, value)| is_valid_header(name, value))
    {
        return Err(Problem::bad_input(
            "the user name or the token contains a character that HTTP does not allow",
        ));
    }
    Ok(headers)
}

/// Trino reads the name and the password as Latin-1.
fn basic_authorization(user: &str, password: &str) -> Result<String> {
    if user.contains(':') {
        return Err(Problem::bad_input("a user name cannot contain a colon"));
    }
    let latin1: Option<Vec<u8>> = format!("{user}:{password}")
        .chars()
        .map(|character| u8::try_from(character).ok())
        .collect();
    let latin1 = latin1.ok_or_else(|| {
        Problem::bad_input("Trino accepts only Latin-1 characters in a user name and a password")
    })?;
    Ok(format!("Basic {}", BASE64_STANDARD.encode(latin1)))
}
