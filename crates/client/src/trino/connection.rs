//! Where Trino is and who logs in to it, as the browser keeps that. It holds no secret.

use icesonde_core::name::trim_pasted;
use icesonde_core::{Problem, Result};
use serde_json::json;
use url::Url;

use crate::endpoint::parse_endpoint;
use crate::json::parse_json;

/// The key under which the browser's storage holds the connection.
pub const STORAGE_KEY: &str = "icesonde.trino";
const VERSION: u64 = 1;
/// Users paste the addresses of these, which lie below the coordinator's own.
const PATHS_BELOW_ROOT: [&str; 2] = ["/ui/", "/v1/"];

/// The kind of secret that Trino asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum TrinoAuth {
    /// Trino takes the user's name on trust.
    #[default]
    None,
    /// A password, as for Trino's `PASSWORD` authentication.
    Password,
    /// A bearer token, as for its `JWT` and `OAUTH2` authentication.
    Token,
}

impl TrinoAuth {
    /// Every kind, in the order of the variants.
    pub const ALL: [Self; 3] = [Self::None, Self::Password, Self::Token];

    /// Gives the kind's name in storage.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Password => "password",
            Self::Token => "token",
        }
    }

    /// Undoes [`Self::name`].
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|auth| auth.name() == name)
    }
}

/// A Trino coordinator, and the login that is used there.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct TrinoConnection {
    /// The coordinator's URL, or a path on this site that forwards to it.
    pub address: String,
    /// The user's name. With a token it may be empty.
    pub user: String,
    /// The kind of secret that goes with the name.
    pub auth: TrinoAuth,
}

impl TrinoConnection {
    /// Reads what the browser has stored. A later version's text reads as no connection.
    pub fn parse_stored(text: &str) -> Option<Self> {
        let json = parse_json(text.as_bytes()).ok()?;
        if json["version"] != VERSION {
            return None;
        }
        Some(Self {
            address: json["address"].as_str()?.to_owned(),
            user: json["user"].as_str()?.to_owned(),
            auth: TrinoAuth::named(json["auth"].as_str()?)?,
        })
    }

    /// Writes the text for the browser to store.
    pub fn stored_text(&self) -> String {
        let json = json!({
            "version": VERSION,
            "address": self.address,
            "user": self.user,
            "auth": self.auth.name(),
        });
        json.to_string()
    }

    /// Gives the URL that `v1/statement` is below, which ends in `/`. `site` is the page's own.
    pub(super) fn root_url(&self, site: &str) -> Result<Url> {
        let typed = trim_pasted(&self.address);
        if typed.is_empty() {
            return Err(Problem::bad_input("Trino's address is empty")
                .with_remedy("Write the address as https://host or http://host:port."));
        }
        let is_on_site = typed.starts_with('/') || typed.starts_with("./");
        let on_site = Url::parse(site).and_then(|site| site.join(typed));
        let mut url = match on_site {
            Ok(url) if is_on_site => parse_endpoint(url.as_str(), "address of Trino")?,
            _ => parse_endpoint(typed, "address of Trino")?,
        };

        let mut path = format!("{}/", url.path().trim_end_matches('/'));
        for below in PATHS_BELOW_ROOT {
            if let Some(start) = path.find(below) {
                path.truncate(start + 1);
            }
        }
        url.set_path(&path);
        url.set_query(None);
        url.set_fragment(None);
        Ok(url)
    }
}
