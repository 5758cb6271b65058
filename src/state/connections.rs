//! The site's connections, and those that the user has saved in this browser.

use icesonde_access::settings::saved::{STORAGE_KEY, Saved, parse_stored, to_text};
use icesonde_storage::{Cause, Problem, Result};
use leptos::prelude::*;

use crate::net::site;
use crate::preferences;
use crate::prompts::with_vault;

#[derive(Clone, Copy)]
pub struct Connections {
    pub presets: RwSignal<Result<Vec<Saved>>>,
    pub saved: RwSignal<Result<Vec<Saved>>>,
}

fn stored() -> Result<Vec<Saved>> {
    parse_stored(&preferences::stored(STORAGE_KEY).unwrap_or_default())
}

fn make_known(all: &Result<Vec<Saved>>) {
    with_vault(|vault| all.iter().flatten().for_each(|one| vault.keep(&one.settings)));
}

impl Connections {
    pub fn new() -> Self {
        let saved = stored();
        make_known(&saved);
        Self { presets: RwSignal::new(Ok(Vec::new())), saved: RwSignal::new(saved) }
    }

    pub async fn read_presets(self) {
        let presets = site::presets().await;
        make_known(&presets);
        self.presets.set(presets);
    }

    /// Replaces one of the same name.
    pub fn save(self, one: Saved) -> Result<()> {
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
    fn change(self, change: impl FnOnce(&mut Vec<Saved>)) -> Result<()> {
        let mut all = stored()?;
        change(&mut all);
        preferences::store(STORAGE_KEY, &to_text(&all)).ok_or_else(|| {
            Problem::new(Cause::Denied, "the browser does not let this page store anything")
                .remedy("Allow site data, or bookmark the page's link.")
        })?;
        self.saved.set(Ok(all));
        Ok(())
    }
}
