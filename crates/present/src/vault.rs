//! The secrets that a link leaves out, in memory. Each is filed under the addresses that it was entered for.

use std::collections::BTreeMap;

use icesonde_access::settings::saved::Auth;
use icesonde_access::settings::{S3_KEYS, SESSION_TOKEN};
use icesonde_access::{Address, Entrance, Scheme, Settings, may_be_bundle};
use icesonde_storage::Result;

use crate::route::Place;

/// What the user must give before a link is followed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Secret(Auth),
    /// It would send what a catalog vends to a store that the user has not named.
    Consent,
}

#[derive(Default)]
pub struct Vault {
    by_audience: BTreeMap<Settings, Settings>,
    /// Whole URLs, by their public part.
    presigned: BTreeMap<String, String>,
}

fn audience(settings: &Settings) -> Settings {
    settings.public().cleaned().as_ref().unwrap_or(settings).audience()
}

impl Vault {
    /// Takes the secrets out of what the user entered.
    pub fn admit(&mut self, typed: &Entrance) -> Result<Place> {
        let Entrance { location, settings, .. } = typed.cleaned()?;
        match Address::parse(&location) {
            Ok(address) if address.is_presigned() => {
                self.presigned.insert(address.public_text(), location);
                Ok(Place { auth: Auth::Presigned, ..Place::at(&address.public_text()) })
            }
            Ok(address) if address.scheme == Scheme::Web => Ok(Place::at(&address.public_text())),
            _ => {
                self.keep(&settings);
                Ok(Place { location, auth: Auth::of(&settings), settings: settings.public() })
            }
        }
    }

    /// Notes that the user knows these addresses, and keeps any secrets for them.
    pub fn keep(&mut self, settings: &Settings) {
        let kept = self.by_audience.entry(audience(settings)).or_default();
        if !settings.secrets().is_empty() {
            *kept = settings.secrets();
        }
    }

    /// The place with whatever secrets there are for it.
    pub fn filled(&self, place: &Place) -> Entrance {
        let secrets =
            self.by_audience.get(&audience(&place.settings)).filter(|_| matches!(place.auth, Auth::Keys | Auth::Token));
        Entrance::new(&place.location, place.settings.public().merged(&secrets.cloned().unwrap_or_default()))
    }

    pub fn entrance(&self, place: &Place, later: Option<&str>) -> std::result::Result<Entrance, Need> {
        let mut entrance = Entrance { later: later.map(str::to_owned), ..self.filled(place) };
        match place.auth {
            Auth::Presigned => {
                let is_bundle = |url: &&String| Address::parse(url).is_ok_and(|address| may_be_bundle(&address));
                match later.and_then(|later| self.presigned.get(later)).filter(is_bundle) {
                    Some(bundle) => entrance.later = Some(bundle.clone()),
                    None => {
                        let url = self.presigned.get(&place.location).ok_or(Need::Secret(place.auth))?;
                        entrance = Entrance::new(url, Settings::default());
                    }
                }
            }
            Auth::Keys | Auth::Token if entrance.settings.secrets().is_empty() => return Err(Need::Secret(place.auth)),
            _ if place.settings.redirects_vended_keys()
                && !self.by_audience.contains_key(&audience(&place.settings)) =>
            {
                return Err(Need::Consent);
            }
            _ => {}
        }
        Ok(entrance)
    }

    /// `stale` with the secrets that have been entered since, if any have.
    pub fn newer(&self, stale: &Settings) -> Option<Settings> {
        let kept =
            self.by_audience.get(&audience(stale)).filter(|kept| !kept.is_empty() && **kept != stale.secrets())?;
        Some(stale.public().merged(kept))
    }

    /// `stale` with the secrets of `typed`, which changes no address.
    pub fn renew(&mut self, stale: &Settings, typed: &Settings) -> Result<Settings> {
        let fresh = with_secrets(stale, &typed.secrets()).cleaned()?;
        self.keep(&fresh);
        Ok(fresh)
    }
}

/// A key, its secret and its token belong together, so new ones replace all three.
pub(crate) fn with_secrets(old: &Settings, new: &Settings) -> Settings {
    let has_new_keys = S3_KEYS.iter().any(|name| *name != SESSION_TOKEN && new.has(name));
    old.only(|name| !has_new_keys || !S3_KEYS.contains(&name)).merged(new)
}
