//! Named connections, as a site's `icesonde.json` and the browser keep them. The format is public:
//! later releases read it.

use icesonde_core::name::trim_pasted;
use icesonde_core::{Cause, Problem, Result};
use serde_json::{Map, Value as Json, json};
use url::Url;

use super::aliases::is_understood;
use super::names::{ENDPOINT, OAUTH_URI, SIGNER, URI, is_about_store};
use super::values::ConnectionSettings;
use crate::address::Address;
use crate::json::{items, members, parse_json};
use crate::open_request::OpenRequest;

/// The name of the file, beside the page, in which a site presets its connections.
pub const SITE_FILE: &str = "icesonde.json";
/// The key under which the browser keeps the user's saved connections.
pub const STORAGE_KEY: &str = "icesonde.connections";
const VERSION: u64 = 1;
const MAX_BYTES: usize = 1 << 20;

/// The secret that a connection needs, and that a link to it leaves out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum AuthKind {
    /// It needs no secret.
    #[default]
    None,
    /// It needs a store's keys, SAS or token, or keys for a catalog's SigV4.
    Keys,
    /// It needs a REST catalog's token, credential or header.
    Token,
    /// It needs the signature of a presigned URL.
    Presigned,
}

impl AuthKind {
    /// Each kind of secret with its name, as `"auth"` has it in a stored connection.
    pub const NAMES: [(&str, Self); 3] = [
        ("keys", Self::Keys),
        ("token", Self::Token),
        ("presigned", Self::Presigned),
    ];

    /// Tells the kind of secret that these settings hold. It never gives [`Self::Presigned`].
    pub fn from_settings(settings: &ConnectionSettings) -> Self {
        let secrets = settings.secrets();
        let is_key = |name: &str| is_about_store(name) || name.starts_with("rest.");
        if secrets.is_empty() {
            Self::None
        } else if secrets.iter().all(|(name, _)| is_key(name)) {
            Self::Keys
        } else {
            Self::Token
        }
    }
}

/// A location and its settings, under a name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedConnection {
    /// The name that the page shows for the connection.
    pub name: String,
    /// What the connection opens, as an [`OpenRequest`] has it.
    pub location: String,
    /// The cleaned settings, with their secrets only if the user chose to keep those.
    pub settings: ConnectionSettings,
    /// The kind of secret that the connection needs, whether or not `settings` have it.
    pub auth: AuthKind,
}

/// What a site's [`SITE_FILE`] says.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct SiteConfig {
    /// The connections that the site offers, in the file's order. None holds a secret.
    pub connections: Vec<SavedConnection>,
    /// Whether the site forbids writing. Any `"writing"` but `true` means this, so that a slip such
    /// as `"false"` does no harm.
    pub is_read_only: bool,
}

/// What a [`SavedConnection`] does with the keys and tokens that were typed.
#[derive(Clone, Copy)]
pub enum Secrets {
    /// They are saved with it.
    Keep,
    /// They are left out, and the page asks for them when it is opened.
    Omit,
}

impl SavedConnection {
    /// Checks and cleans what was typed. A blank name gives way to the location, or to the
    /// catalog's URI. A presigned URL is refused.
    pub fn new(name: &str, typed: &OpenRequest, secrets: Secrets) -> Result<Self> {
        let OpenRequest {
            location, settings, ..
        } = typed.cleaned()?;
        if Address::parse(&location).is_ok_and(|address| address.is_presigned()) {
            let detail = "a presigned URL cannot be saved, because it is a secret that expires";
            return Err(Problem::bad_input(detail).with_remedy("Save the table's s3:// location."));
        }

        let name = [trim_pasted(name), &location, settings.get(URI)]
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or_default()
            .to_owned();
        let auth = AuthKind::from_settings(&settings);
        let settings = match secrets {
            Secrets::Keep => settings,
            Secrets::Omit => settings.public(),
        };
        Ok(Self {
            name,
            location,
            settings,
            auth,
        })
    }
}

/// Reads the connections that the browser has kept. An empty text has none.
pub fn parse_stored(text: &str) -> Result<Vec<SavedConnection>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let config = parse(text.as_bytes(), None).map_err(|problem| problem.in_file(STORAGE_KEY))?;
    Ok(config.connections)
}

/// Reads a site's [`SITE_FILE`]. Addresses that start with `/` or `./` are taken from `site`. A
/// secret is refused, as anyone can read the file.
pub fn parse_site(text: &[u8], site: &str) -> Result<SiteConfig> {
    parse(text, Url::parse(site).ok().as_ref()).map_err(|problem| problem.in_file(SITE_FILE))
}

/// Reads either kind of text. `site` is given only for a site's file, which is checked more
/// strictly.
fn parse(text: &[u8], site: Option<&Url>) -> Result<SiteConfig> {
    if text.len() > MAX_BYTES {
        let detail = format!("the file exceeds the limit of {} MiB", MAX_BYTES >> 20);
        return Err(Problem::bad_input(detail));
    }
    let json = parse_json(text).map_err(Problem::bad_input)?;
    check_format(&json)?;

    let mut connections = Vec::new();
    for (number, item) in (1_u32..).zip(items(&json["connections"])) {
        let connection = parse_connection(item, site).map_err(|problem| Problem {
            detail: format!("in connection {number}, {}", problem.detail),
            ..problem
        })?;
        connections.push(connection);
    }
    Ok(SiteConfig {
        connections,
        is_read_only: !matches!(json["writing"], Json::Null | Json::Bool(true)),
    })
}

fn check_format(json: &Json) -> Result<()> {
    let is_only_about_writing = json["connections"].is_null() && !json["writing"].is_null();
    match json["version"].as_u64() {
        Some(VERSION) if json["connections"].is_array() || is_only_about_writing => Ok(()),
        Some(later) if later > VERSION => {
            let detail = format!("the file has version {later}, from a later Icesonde release");
            Err(Problem::new(Cause::Unsupported, detail).with_remedy("Update the site."))
        }
        _ => Err(Problem::bad_input(format!(
            "the file needs \"version\": {VERSION} and a list of \"connections\""
        ))),
    }
}

fn parse_connection(json: &Json, site: Option<&Url>) -> Result<SavedConnection> {
    let text = |name: &str| json[name].as_str().unwrap_or_default();
    let mut settings = ConnectionSettings::from_properties(members(&json["settings"]));
    if let Some(site) = site {
        check_site_settings(&json["settings"], &settings)?;
        resolve_relative_addresses(&mut settings, site);
    }

    let request = OpenRequest::new(text("location"), settings);
    let mut saved = SavedConnection::new(text("name"), &request, Secrets::Keep)?;
    if !json["auth"].is_null() {
        let (_, auth) = AuthKind::NAMES
            .iter()
            .find(|(name, _)| *name == text("auth"))
            .ok_or_else(|| Problem::bad_input("\"auth\" is neither \"keys\" nor \"token\""))?;
        saved.auth = *auth;
    }
    Ok(saved)
}

/// Refuses a name that means nothing among the `written` settings, and a secret among the
/// `translated` ones.
fn check_site_settings(written: &Json, translated: &ConnectionSettings) -> Result<()> {
    if let Some((name, _)) = members(written).find(|(name, _)| !is_understood(name)) {
        let detail = format!("\"{name}\" is not a known setting, such as s3.endpoint");
        return Err(Problem::bad_input(detail));
    }
    if let Some((name, _)) = translated.secrets().iter().next() {
        let detail = format!("{name} is a secret, and anyone can read this file");
        return Err(Problem::bad_input(detail).with_remedy(
            "Remove the secret from the file, and rotate it. Set \"auth\" to have Icesonde ask for \
             the secret, or name a signer.",
        ));
    }
    Ok(())
}

fn resolve_relative_addresses(settings: &mut ConnectionSettings, site: &Url) {
    for name in [ENDPOINT, URI, OAUTH_URI, SIGNER] {
        let address = settings.get(name);
        if address.starts_with(['/', '.'])
            && let Ok(url) = site.join(address)
        {
            settings.set(name, url.as_str());
        }
    }
}

/// Writes connections as [`parse_stored`] reads them, with any secrets that they hold.
pub fn to_text(connections: &[SavedConnection]) -> String {
    let connections: Vec<_> = connections.iter().map(connection_json).collect();
    json!({ "version": VERSION, "connections": connections }).to_string()
}

fn connection_json(saved: &SavedConnection) -> Json {
    let settings: Map<_, _> = saved
        .settings
        .iter()
        .map(|(name, value)| (name.to_owned(), value.into()))
        .collect();
    let auth = AuthKind::NAMES
        .iter()
        .find(|(_, auth)| *auth == saved.auth)
        .map(|(name, _)| *name);
    json!({
        "name": saved.name,
        "location": saved.location,
        "auth": auth,
        "settings": settings,
    })
}
