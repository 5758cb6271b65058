//! Taking in files that were picked or dropped.

use std::rc::Rc;

use icesonde_client::bundle::is_bundle;
use icesonde_client::{Address, Connection, Origin, local_entrances, local_sources};
use icesonde_core::{Cause, Problem, Result};
use icesonde_ui_model::names::Known;
use icesonde_ui_model::route::{Place, Route};
use icesonde_ui_model::sources::Source;
use leptos::prelude::*;

use super::{App, Opening};
use crate::net::PageTab;
use crate::net::local::LocalFolder;
use crate::sources;

impl App {
    pub fn open_local(self, folder: impl Future<Output = Result<LocalFolder>> + 'static) {
        self.tree.show(None, &[]);
        self.opening.set(Opening::Busy);
        self.task.start(async move {
            match folder.await {
                Ok(folder) => self.install(Rc::new(folder)),
                Err(problem) => self.opening.set(Opening::Failed(problem)),
            }
        });
    }

    fn install(self, folder: Rc<LocalFolder>) {
        let entrances = local_entrances(folder.locations());
        let named = self.route.with_untracked(Route::entry).map(|place| place.location);
        let named = named.filter(|named| entrances.contains(named));
        folder.install();
        self.local_entrances.set(entrances.clone());
        match named.or(entrances.into_iter().next()) {
            Some(location) => self.visit(Place::at(&location)),
            None => self.opening.set(Opening::Failed(nothing_to_read())),
        }
    }

    /// Gives files to queries and imports, and leaves the open table as it is. A bundle is opened instead.
    pub fn attach(self, folder: impl Future<Output = Result<LocalFolder>> + 'static) {
        let attach = async move {
            let folder = Rc::new(folder.await?);
            let connection = Connection::local(PageTab::attended(), folder.clone());
            if let [only] = Vec::from_iter(folder.locations().take(2))[..]
                && is_bundle(&connection.storage(), only).await?
            {
                self.install(folder.clone());
                return Ok(());
            }
            let found = local_sources(folder.locations());
            for &(location, is_table) in &found {
                let folders = Vec::from_iter(location.split('/').skip(2).map(str::to_owned));
                let known = if is_table { Known::table(&folders, location) } else { Known::files(location) };
                let origin = Origin::at(connection.clone(), Address::parse(location)?);
                sources::remember(Source { known, origin, connection: connection.clone(), catalog: None, is_table });
            }
            found.first().map(|(location, _)| self.attached.set((*location).to_owned())).ok_or_else(nothing_to_read)
        };
        wasm_bindgen_futures::spawn_local(async move { self.attach_problem.set(attach.await.err()) });
    }
}

fn nothing_to_read() -> Problem {
    Problem::new(Cause::NotFound, "what was given holds no table metadata, and no Parquet, CSV or JSON Lines file")
        .remedy("Give a table's folder, which holds metadata/, or a file with one of those extensions.")
}
