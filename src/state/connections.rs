//! The site's connections, and those that the user has saved in this browser.

use icesonde_client::settings::saved::{STORAGE_KEY, SavedConnection, parse_stored, to_text};
use icesonde_core::{Cause, Problem, Result};
use leptos::prelude::*;

use crate::net::site;
use crate::preferences;
use crate::secrets::with_secret_store;

/// Who defined a named connection.
#[derive(Clone, Copy, PartialEq)]
pub enum ConnectionOrigin {
    /// The site offers it in `icesonde.json`.
    Site,
    /// The user saved it in this browser.
    User,
}

impl ConnectionOrigin {
    /// Returns the id in the secret store of a connection that has this origin.
    pub fn connection_id(self, connection: &SavedConnection) -> String {
        let prefix = match self {
            Self::Site => "the site's",
            Self::User => "saved as",
        };
        format!("{prefix} {}", connection.name)
    }
}

/// The named connections. An error in either list says why it could not be read or changed.
#[derive(Clone, Copy)]
pub struct Connections {
    /// The site's connections, which are empty until [`Self::read_presets`] has run.
    pub presets: RwSignal<Result<Vec<SavedConnection>>>,
    /// The user's connections.
    pub saved: RwSignal<Result<Vec<SavedConnection>>>,
}

fn read_stored() -> Result<Vec<SavedConnection>> {
    parse_stored(&preferences::stored(STORAGE_KEY).unwrap_or_default())
}

fn add_to_secret_store(connections: &Result<Vec<SavedConnection>>, origin: ConnectionOrigin) {
    with_secret_store(|secrets| {
        for connection in connections.iter().flatten() {
            secrets.keep_saved(&origin.connection_id(connection), connection);
        }
    });
}

impl Connections {
    /// Reads the user's connections from the browser's storage.
    pub fn new() -> Self {
        let saved = read_stored();
        add_to_secret_store(&saved, ConnectionOrigin::User);
        Self {
            presets: RwSignal::new(Ok(Vec::new())),
            saved: RwSignal::new(saved),
        }
    }

    /// Reads the site's connections.
    pub async fn read_presets(self) {
        let presets = site::presets().await;
        add_to_secret_store(&presets, ConnectionOrigin::Site);
        self.presets.set(presets);
    }

    /// Whether saving this connection would replace one that differs.
    pub fn would_replace(connection: &SavedConnection) -> bool {
        read_stored()
            .iter()
            .flatten()
            .any(|old| old.name == connection.name && old != connection)
    }

    /// Saves a connection, in the place of any that has the same name.
    pub fn save(self, connection: SavedConnection) -> Result<()> {
        self.update_stored(|connections| {
            connections.retain(|old| old.name != connection.name);
            connections.push(connection);
        })
    }

    /// Deletes the user's connection of this name. A failure takes the place of the list.
    pub fn delete(self, name: &str) {
        let result = self.update_stored(|connections| connections.retain(|old| old.name != name));
        if let Err(problem) = result {
            self.saved.set(Err(problem));
        }
    }

    /// Starts from what is stored, which another tab may have changed. What cannot be read is not
    /// overwritten.
    fn update_stored(self, change: impl FnOnce(&mut Vec<SavedConnection>)) -> Result<()> {
        let mut connections = read_stored()?;
        change(&mut connections);
        preferences::store(STORAGE_KEY, &to_text(&connections)).ok_or_else(|| {
            Problem::new(
                Cause::Denied,
                "the browser does not let this page store anything",
            )
            .with_remedy("Allow site data, or bookmark the page's link.")
        })?;

        self.saved.set(Ok(connections));
        add_to_secret_store(&self.saved.read_untracked(), ConnectionOrigin::User);
        Ok(())
    }
}
