//! Takes in files that were picked or dropped.

use std::rc::Rc;

use icesonde_client::bundle::is_bundle;
use icesonde_client::{
    Address, Connection, LocalSource, Locator, local_sources, openable_local_locations,
};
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
    /// Opens the table or file in `folder` that the URL names, or else the first that it holds.
    pub fn open_local(self, folder: impl Future<Output = Result<LocalFolder>> + 'static) {
        self.tree.show(None, &[]);
        self.open_state.set(OpenState::Busy);
        self.task.start(async move {
            match folder.await {
                Ok(folder) => self.open_folder(Rc::new(folder)),
                Err(problem) => self.open_state.set(OpenState::Failed(problem)),
            }
        });
    }

    fn open_folder(self, folder: Rc<LocalFolder>) {
        let locations = openable_local_locations(folder.locations());
        let in_url = self
            .router
            .route
            .with_untracked(Route::opened_target)
            .map(|target| target.location)
            .filter(|location| locations.contains(location));

        folder.install();
        self.local_locations.set(locations.clone());
        match in_url.or(locations.into_iter().next()) {
            Some(location) => self.visit(OpenTarget::at(&location)),
            None => self.open_state.set(OpenState::Failed(nothing_to_read())),
        }
    }

    /// Gives files to queries and imports, and leaves the open table as it is.
    ///
    /// A share bundle is opened instead.
    pub fn attach(self, folder: impl Future<Output = Result<LocalFolder>> + 'static) {
        wasm_bindgen_futures::spawn_local(async move {
            let result = match folder.await {
                Ok(folder) => self.attach_folder(Rc::new(folder)).await,
                Err(problem) => Err(problem),
            };
            self.attach_problem.set(result.err());
        });
    }

    async fn attach_folder(self, folder: Rc<LocalFolder>) -> Result<()> {
        let connection = Connection::local(BrowserPlatform::attended(), folder.clone());
        if let [only] = Vec::from_iter(folder.locations().take(2))[..]
            && is_bundle(&connection.storage(), only).await?
        {
            self.open_folder(folder.clone());
            return Ok(());
        }

        let found = local_sources(folder.locations());
        for &LocalSource { location, is_table } in &found {
            let known = if is_table {
                let name = Vec::from_iter(location.split('/').skip(2).map(str::to_owned));
                KnownSource::table(&name, location)
            } else {
                KnownSource::files(location)
            };
            let origin = Locator::at(connection.clone(), Address::parse(location)?);
            sources::remember(QuerySource {
                known,
                locator: origin,
                connection: connection.clone(),
                catalog: None,
                is_table,
            });
        }

        let first = found.first().ok_or_else(nothing_to_read)?;
        self.attached_location.set(first.location.to_owned());
        Ok(())
    }
}

fn nothing_to_read() -> Problem {
    Problem::new(
        Cause::NotFound,
        "the chosen files include no table metadata, and no Parquet, CSV or JSON Lines file",
    )
    .with_remedy(
        "Choose the table folder that contains metadata/, or a file with one of those extensions.",
    )
}
