//! The site's connections, and those that the user has saved in this browser.

use icesonde_client::settings::saved::{STORAGE_KEY, SavedConnection, parse_stored, to_text};
use icesonde_core::{Cause, Problem, Result};
use leptos::prelude::*;

use crate::net::site;
use crate::preferences;
use crate::prompts::with_secret_store;

#[derive(Clone, Copy)]
pub struct Connections {
    pub presets: RwSignal<Result<Vec<SavedConnection>>>,
    pub saved: RwSignal<Result<Vec<SavedConnection>>>,
}

fn stored() -> Result<Vec<SavedConnection>> {
    parse_stored(&preferences::stored(STORAGE_KEY).unwrap_or_default())
}

fn make_known(all: &Result<Vec<SavedConnection>>, is_own: bool) {
    with_secret_store(|vault| {
        all.iter()
            .flatten()
            .for_each(|one| vault.keep(&Connections::id(one, is_own), one))
    });
}

impl Connections {
    pub fn new() -> Self {
        let saved = stored();
        make_known(&saved, true);
        Self {
            presets: RwSignal::new(Ok(Vec::new())),
            saved: RwSignal::new(saved),
        }
    }

    pub async fn read_presets(self) {
        let presets = site::presets().await;
        make_known(&presets, false);
        self.presets.set(presets);
    }

    /// Its id in the vault. `is_own` tells the user's from the site's.
    pub fn id(one: &SavedConnection, is_own: bool) -> String {
        format!(
            "{} {}",
            if is_own { "saved as" } else { "the site's" },
            one.name
        )
    }

    /// Whether saving this would replace one that differs.
    pub fn would_replace(one: &SavedConnection) -> bool {
        stored()
            .iter()
            .flatten()
            .any(|old| old.name == one.name && old != one)
    }

    /// Replaces one of the same name.
    pub fn save(self, one: SavedConnection) -> Result<()> {
        self.change(|all| {
            all.retain(|old| old.name != one.name);
            all.push(one);
        })
    }

    pub fn delete(self, name: &str) {
        if let Err(problem) = self.change(|all| all.retain(|old| old.name != name)) {
            self.saved.set(Err(problem));
        }
    }

    /// Starts from what is stored, which another tab may have changed. What cannot be read is not overwritten.
    fn change(self, change: impl FnOnce(&mut Vec<SavedConnection>)) -> Result<()> {
        let mut all = stored()?;
        change(&mut all);
        preferences::store(STORAGE_KEY, &to_text(&all)).ok_or_else(|| {
            Problem::new(
                Cause::Denied,
                "the browser does not let this page store anything",
            )
            .remedy("Allow site data, or bookmark the page's link.")
        })?;
        self.saved.set(Ok(all));
        make_known(&self.saved.read_untracked(), true);
        Ok(())
    }
}
