//! Taking in files that were picked or dropped.

use std::rc::Rc;

use icesonde_client::bundle::is_bundle;
use icesonde_client::{Address, Connection, Locator, local_entrances, local_sources};
use icesonde_core::{Cause, Problem, Result};
use icesonde_ui_model::names::KnownSource;
use icesonde_ui_model::route::{OpenTarget, Route};
use icesonde_ui_model::sources::QuerySource;
use leptos::prelude::*;

use super::{App, OpenState};
use crate::net::BrowserPlatform;
use crate::net::local::LocalFolder;
use crate::sources;

impl App {
    pub fn open_local(self, folder: impl Future<Output = Result<LocalFolder>> + 'static) {
        self.tree.show(None, &[]);
        self.opening.set(OpenState::Busy);
        self.task.start(async move {
            match folder.await {
                Ok(folder) => self.install(Rc::new(folder)),
                Err(problem) => self.opening.set(OpenState::Failed(problem)),
            }
        });
    }

    fn install(self, folder: Rc<LocalFolder>) {
        let entrances = local_entrances(folder.locations());
        let named = self
            .route
            .with_untracked(Route::entry)
            .map(|place| place.location);
        let named = named.filter(|named| entrances.contains(named));
        folder.install();
        self.local_entrances.set(entrances.clone());
        match named.or(entrances.into_iter().next()) {
            Some(location) => self.visit(OpenTarget::at(&location)),
            None => self.opening.set(OpenState::Failed(nothing_to_read())),
        }
    }

    /// Gives files to queries and imports, and leaves the open table as it is. A bundle is opened instead.
    pub fn attach(self, folder: impl Future<Output = Result<LocalFolder>> + 'static) {
        let attach = async move {
            let folder = Rc::new(folder.await?);
            let connection = Connection::local(BrowserPlatform::attended(), folder.clone());
            if let [only] = Vec::from_iter(folder.locations().take(2))[..]
                && is_bundle(&connection.storage(), only).await?
            {
                self.install(folder.clone());
                return Ok(());
            }
            let found = local_sources(folder.locations());
            for &(location, is_table) in &found {
                let folders = Vec::from_iter(location.split('/').skip(2).map(str::to_owned));
                let known = if is_table {
                    KnownSource::table(&folders, location)
                } else {
                    KnownSource::files(location)
                };
                let origin = Locator::at(connection.clone(), Address::parse(location)?);
                sources::remember(QuerySource {
                    known,
                    origin,
                    connection: connection.clone(),
                    catalog: None,
                    is_table,
                });
            }
            found
                .first()
                .map(|(location, _)| self.attached.set((*location).to_owned()))
                .ok_or_else(nothing_to_read)
        };
        wasm_bindgen_futures::spawn_local(
            async move { self.attach_problem.set(attach.await.err()) },
        );
    }
}

fn nothing_to_read() -> Problem {
    Problem::new(
        Cause::NotFound,
        "what was given holds no table metadata, and no Parquet, CSV or JSON Lines file",
    )
    .remedy("Give a table's folder, which holds metadata/, or a file with one of those extensions.")
}
