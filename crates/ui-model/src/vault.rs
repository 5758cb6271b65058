//! The secrets that a link leaves out, in memory. Each belongs to one connection, and goes only to the addresses that
//! it was entered for.

use std::collections::{BTreeMap, BTreeSet};

use icesonde_client::settings::saved::{Auth, Saved};
use icesonde_client::settings::{S3_KEYS, SESSION_TOKEN, URI, WAREHOUSE};
use icesonde_client::{Address, Entrance, Scheme, Settings, may_be_bundle};
use icesonde_core::Result;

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
    /// By an id that holds no secret, and that the browser's history keeps for each page.
    connections: BTreeMap<String, Kept>,
    current: Option<String>,
    /// What took the place of settings whose secrets ran out.
    renewals: BTreeMap<Settings, Settings>,
    /// Whole URLs, by their public part.
    presigned: BTreeMap<String, String>,
}

struct Kept {
    settings: Settings,
    buckets: BTreeSet<String>,
    /// Whether the user has entered its addresses, or the site has named them.
    is_known: bool,
}

fn audience(settings: &Settings) -> Settings {
    settings.public().cleaned().as_ref().unwrap_or(settings).audience()
}

/// Those that a location on a store names, and its prefix map.
fn buckets(location: &str, settings: &Settings) -> BTreeSet<String> {
    let locations = [location, settings.get(WAREHOUSE)].into_iter().filter(|_| !settings.has(URI));
    let map = settings.prefix_map().unwrap_or_default();
    let bucket = |location: &str| {
        let address = Address::parse(location).ok()?;
        Some(Scheme::split(&map.apply(&address.location))?.1.split('/').next()?.to_owned())
    };
    locations.filter_map(bucket).collect()
}

impl Kept {
    fn new(location: &str, settings: &Settings) -> Self {
        Self { settings: settings.clone(), buckets: buckets(location, settings), is_known: true }
    }

    fn has_buckets_of(&self, place: &Place) -> bool {
        self.buckets.is_superset(&buckets(&place.location, &place.settings))
    }

    /// A signed request shows the key id and the session token to whoever owns the bucket.
    fn may_serve(&self, place: &Place) -> bool {
        audience(&self.settings) == audience(&place.settings)
            && (!place.settings.has_foreign_buckets() || self.has_buckets_of(place))
    }

    fn is_made_for(&self, place: &Place) -> bool {
        self.has_buckets_of(place) && (!place.settings.has(URI) || self.settings.public() == place.settings)
    }
}

impl Vault {
    /// Takes the secrets out of what the user entered. The time sets its id apart from those of before a reload.
    pub fn admit(&mut self, typed: &Entrance, now_ms: i64) -> Result<Place> {
        let Entrance { location, settings, .. } = typed.cleaned()?;
        match Address::parse(&location) {
            Ok(address) if address.is_presigned() => {
                self.presigned.insert(address.public_text(), location);
                Ok(Place { auth: Auth::Presigned, ..Place::at(&address.public_text()) })
            }
            Ok(address) if address.scheme == Scheme::Web => Ok(Place::at(&address.public_text())),
            _ => {
                let place = Place { location, auth: Auth::of(&settings), settings: settings.public() };
                let id =
                    self.id_for(&settings).unwrap_or_else(|| format!("typed at {now_ms}, {}", self.connections.len()));
                let mut kept = Kept::new(&place.location, &settings);
                kept.buckets.extend(self.connections.remove(&id).into_iter().flat_map(|earlier| earlier.buckets));
                self.connections.insert(id.clone(), kept);
                self.current = Some(id);
                Ok(place)
            }
        }
    }

    /// The connection that has these secrets, or else the current one if it waits for some.
    fn id_for(&self, typed: &Settings) -> Option<String> {
        let alike = || self.connections.iter().filter(|(_, kept)| audience(&kept.settings) == audience(typed));
        let is_current = |id: &String| self.current.as_ref() == Some(id);
        let same =
            alike().filter(|(_, kept)| kept.settings.secrets() == typed.secrets()).max_by_key(|(id, _)| is_current(id));
        let waiting = || {
            alike().find(|(id, kept)| {
                is_current(id) && kept.settings.secrets().is_empty() && kept.settings.public() == typed.public()
            })
        };
        same.or_else(waiting).map(|(id, _)| id.clone())
    }

    /// A named connection, under this id. Secrets that were typed for it stay, unless it has changed.
    pub fn keep(&mut self, id: &str, saved: &Saved) {
        let is_same = |kept: &&mut Kept| {
            saved.settings.secrets().is_empty() && audience(&kept.settings) == audience(&saved.settings)
        };
        match self.connections.get_mut(id).filter(is_same) {
            Some(kept) => kept.is_known = true,
            None => drop(self.connections.insert(id.to_owned(), Kept::new(&saved.location, &saved.settings))),
        }
    }

    pub fn current(&self) -> Option<&str> {
        self.current.as_deref()
    }

    /// Makes current the connection that a page was last shown with or, for a link, the one that it can only mean.
    pub fn choose(&mut self, place: &Place, remembered: Option<&str>) {
        if let Some(id) = remembered {
            let forgotten = || Kept { is_known: false, ..Kept::new(&place.location, &place.settings) };
            self.connections.entry(id.to_owned()).or_insert_with(forgotten);
            self.current = Some(id.to_owned());
        } else if matches!(place.auth, Auth::Keys | Auth::Token) {
            self.current = self.meant_by(place).map(|(id, _)| id.clone());
        }
    }

    fn meant_by(&self, place: &Place) -> Option<(&String, &Kept)> {
        let mut all = Vec::from_iter(self.connections.iter().filter(|(_, kept)| kept.may_serve(place)));
        if all.iter().any(|(_, kept)| kept.is_made_for(place)) {
            all.retain(|(_, kept)| kept.is_made_for(place));
        }
        let is_only =
            |first: &&(_, &Kept)| all.iter().all(|(_, other)| other.settings.secrets() == first.1.settings.secrets());
        all.iter().find(|(id, _)| self.current.as_ref() == Some(*id)).or(all.first().filter(is_only)).copied()
    }

    /// The place with whatever secrets there are for it.
    pub fn filled(&self, place: &Place) -> Entrance {
        let current =
            self.current.as_ref().and_then(|id| self.connections.get(id)).filter(|kept| kept.may_serve(place));
        let kept = current
            .or_else(|| Some(self.meant_by(place)?.1))
            .filter(|_| matches!(place.auth, Auth::Keys | Auth::Token));
        let secrets = kept.map(|kept| kept.settings.secrets()).unwrap_or_default();
        Entrance::new(&place.location, place.settings.public().merged(&secrets))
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
                && !self
                    .connections
                    .values()
                    .any(|kept| kept.is_known && audience(&kept.settings) == audience(&place.settings)) =>
            {
                return Err(Need::Consent);
            }
            _ => {}
        }
        Ok(entrance)
    }

    /// `stale` with the secrets that have been entered since, if any have.
    pub fn newer(&self, stale: &Settings) -> Option<Settings> {
        self.renewals.get(stale).cloned()
    }

    /// `stale` with the secrets of `typed`, which changes no address.
    pub fn renew(&mut self, stale: &Settings, typed: &Settings) -> Result<Settings> {
        let fresh = with_secrets(stale, &typed.secrets()).cleaned()?;
        let is_stale = |kept: &&mut Kept| {
            let has_secrets = stale.secrets().iter().all(|(name, value)| kept.settings.get(name) == value);
            has_secrets
                && !stale.secrets().is_empty()
                && audience(&kept.settings).for_store() == audience(stale).for_store()
        };
        for kept in self.connections.values_mut().filter(is_stale) {
            kept.settings = with_secrets(&kept.settings, &fresh.secrets());
        }
        self.renewals.insert(stale.clone(), fresh.clone());
        self.renewals.remove(&fresh);
        Ok(fresh)
    }
}

/// A key, its secret and its token belong together, so new ones replace all three.
pub(crate) fn with_secrets(old: &Settings, new: &Settings) -> Settings {
    let has_new_keys = S3_KEYS.iter().any(|name| *name != SESSION_TOKEN && new.has(name));
    old.only(|name| !has_new_keys || !S3_KEYS.contains(&name)).merged(new)
}
