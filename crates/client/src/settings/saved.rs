//! Named connections, as a site's `icesonde.json` and the browser keep them. The format is public: later releases
//! read it.

use icesonde_core::name::tidy;
use icesonde_core::{Cause, Problem, Result};
use serde_json::{Map, Value as Json, json};
use url::Url;

use super::aliases::is_understood;
use super::names::{ENDPOINT, OAUTH_URI, SIGNER, URI};
use super::values::ConnectionSettings;
use crate::address::Address;
use crate::json::{items, members, parse_json};
use crate::open_request::OpenRequest;

pub const SITE_FILE: &str = "icesonde.json";
pub const STORAGE_KEY: &str = "icesonde.connections";
const VERSION: u64 = 1;
const MAX_BYTES: usize = 1 << 20;

/// The secret that a connection needs, and that a link to it leaves out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum AuthKind {
    #[default]
    None,
    Keys,
    /// A REST catalog's token, credential or header.
    Token,
    Presigned,
}

impl AuthKind {
    pub const NAMES: [(&str, Self); 3] = [
        ("keys", Self::Keys),
        ("token", Self::Token),
        ("presigned", Self::Presigned),
    ];

    pub fn of(settings: &ConnectionSettings) -> Self {
        let secrets = settings.secrets();
        match secrets
            .iter()
            .all(|(name, _)| name.starts_with("s3.") || name.starts_with("rest."))
        {
            _ if secrets.is_empty() => Self::None,
            true => Self::Keys,
            false => Self::Token,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedConnection {
    pub name: String,
    pub location: String,
    pub settings: ConnectionSettings,
    pub auth: AuthKind,
}

#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct SiteConfig {
    pub connections: Vec<SavedConnection>,
    /// Any `"writing"` but `true` means this, so that a slip such as `"false"` does no harm.
    pub is_read_only: bool,
}

impl SavedConnection {
    pub fn new(name: &str, typed: &OpenRequest, keeps_secrets: bool) -> Result<Self> {
        let OpenRequest {
            location, settings, ..
        } = typed.cleaned()?;
        if Address::parse(&location).is_ok_and(|address| address.is_presigned()) {
            return Err(Problem::bad_input(
                "a presigned URL is not saved, as it is a secret that expires",
            )
            .remedy("Save the table's s3:// location."));
        }
        let names = [tidy(name), &location, settings.get(URI)];
        let name = names
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or_default()
            .to_owned();
        Ok(Self {
            name,
            auth: AuthKind::of(&settings),
            settings: if keeps_secrets {
                settings
            } else {
                settings.public()
            },
            location,
        })
    }
}

pub fn parse_stored(text: &str) -> Result<Vec<SavedConnection>> {
    if text.is_empty() {
        Ok(Vec::new())
    } else {
        parse(text.as_bytes(), None)
            .map(|all| all.connections)
            .map_err(|problem| problem.in_file(STORAGE_KEY))
    }
}

/// Addresses that start with `/` or `./` are taken from `site`. A secret is refused, as anyone can read the file.
pub fn parse_site(text: &[u8], site: &str) -> Result<SiteConfig> {
    parse(text, Url::parse(site).ok().as_ref()).map_err(|problem| problem.in_file(SITE_FILE))
}

fn parse(text: &[u8], site: Option<&Url>) -> Result<SiteConfig> {
    if text.len() > MAX_BYTES {
        return Err(Problem::bad_input(format!(
            "it is past the limit of {} MiB",
            MAX_BYTES >> 20
        )));
    }
    let json = parse_json(text).map_err(Problem::bad_input)?;
    match json["version"].as_u64() {
        Some(VERSION)
            if json["connections"].is_array()
                || json["connections"].is_null() && !json["writing"].is_null() => {}
        Some(later) if later > VERSION => {
            return Err(Problem::new(
                Cause::Unsupported,
                format!("it has version {later}, from a later release"),
            )
            .remedy("Update the site."));
        }
        _ => {
            return Err(Problem::bad_input(format!(
                "it needs \"version\": {VERSION} and a list of \"connections\""
            )));
        }
    }
    let one = |(number, json): (u32, &Json)| {
        let named = |problem: Problem| Problem {
            detail: format!("in connection {number}, {}", problem.detail),
            ..problem
        };
        connection(json, site).map_err(named)
    };
    let connections = (1..)
        .zip(items(&json["connections"]))
        .map(one)
        .collect::<Result<_>>()?;
    Ok(SiteConfig {
        connections,
        is_read_only: !matches!(json["writing"], Json::Null | Json::Bool(true)),
    })
}

fn connection(json: &Json, site: Option<&Url>) -> Result<SavedConnection> {
    let text = |name: &str| json[name].as_str().unwrap_or_default();
    let mut settings = ConnectionSettings::from_properties(members(&json["settings"]));
    if let Some(site) = site {
        if let Some((name, _)) = members(&json["settings"]).find(|(name, _)| !is_understood(name)) {
            return Err(Problem::bad_input(format!(
                "\"{name}\" is not the name of a setting, as s3.endpoint is"
            )));
        }
        if let Some((name, _)) = settings.secrets().iter().next() {
            return Err(Problem::bad_input(format!("{name} is a secret, and anyone can read this file")).remedy(
                "Take it out and replace that secret. Set \"auth\" to have the page ask for it, or name a signer.",
            ));
        }
        for name in [ENDPOINT, URI, OAUTH_URI, SIGNER] {
            let relative = Some(settings.get(name)).filter(|path| path.starts_with(['/', '.']));
            relative
                .and_then(|path| site.join(path).ok())
                .iter()
                .for_each(|url| settings.set(name, url.as_str()));
        }
    }
    let saved = SavedConnection::new(
        text("name"),
        &OpenRequest::new(text("location"), settings),
        true,
    )?;
    match AuthKind::NAMES
        .iter()
        .find(|(name, _)| *name == text("auth"))
    {
        Some((_, auth)) => Ok(SavedConnection {
            auth: *auth,
            ..saved
        }),
        None if json["auth"].is_null() => Ok(saved),
        None => Err(Problem::bad_input(
            "\"auth\" is neither \"keys\" nor \"token\"",
        )),
    }
}

pub fn to_text(all: &[SavedConnection]) -> String {
    let one = |saved: &SavedConnection| {
        let settings: Map<_, _> = saved
            .settings
            .iter()
            .map(|(name, value)| (name.to_owned(), value.into()))
            .collect();
        let auth = AuthKind::NAMES
            .iter()
            .find(|(_, auth)| *auth == saved.auth)
            .map(|(name, _)| *name);
        json!({ "name": saved.name, "location": saved.location, "auth": auth, "settings": settings })
    };
    json!({ "version": VERSION, "connections": all.iter().map(one).collect::<Vec<_>>() })
        .to_string()
}
