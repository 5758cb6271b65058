//! The connection check: each thing that opening a table needs, tried in turn.

use std::rc::Rc;

use icesonde_core::name::dotted_name;
use icesonde_core::{Cause, FileType, Problem, Result, file_name, parent};

use crate::catalog::{CatalogClient, CatalogEntry, EntryKind};
use crate::connection::Connection;
use crate::http::WantedBytes;
use crate::location_content::LocationContent;
use crate::locator::Located;
use crate::open::{Opened, open_location};
use crate::open_request::OpenRequest;
use crate::platform::Platform;
use crate::response::{ResponseHead, server_time};
use crate::settings::URI;
use crate::store_request::{ListDepth, ListRequest};

const MAX_NAMESPACES_TRIED: usize = 20;
/// A smaller difference between two clocks does no harm.
const CLOCK_TOLERANCE_MS: i64 = 2 * 60 * 1000;
const CATALOG: &str = "Catalog";
const STORE: &str = "Storage";

/// How one step of the connection check went.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CheckStatus {
    /// The step passed, and this sentence says what it showed.
    Good(String),
    /// Something is amiss, but tables still open.
    Doubtful(Problem),
    /// The step failed, and the check went no further.
    Bad(Problem),
}

/// One line of the connection check's report.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckResult {
    /// What was tried, as a heading such as `Store` or `Clock`.
    pub subject: &'static str,
    /// How it went.
    pub status: CheckStatus,
}

/// Tries each thing that opening `request` needs, and ends at the first step that fails. It writes
/// nothing.
pub async fn check_connection(
    platform: Rc<dyn Platform>,
    request: &OpenRequest,
) -> Vec<CheckResult> {
    let mut log = CheckLog {
        results: Vec::new(),
        step: "Settings",
    };
    if let Err(problem) = log.run(platform, request).await {
        if log.step == STORE && problem.cause == Cause::NotFound {
            log.add_good(
                STORE,
                "The storage responds, and allows the browser to read its responses.",
            );
            log.step = "Location";
        }
        log.add(log.step, CheckStatus::Bad(problem));
    }
    log.results
}

struct CheckLog {
    results: Vec<CheckResult>,
    /// The subject to blame if an error ends the check now.
    step: &'static str,
}

impl CheckLog {
    fn add(&mut self, subject: &'static str, verdict: CheckStatus) {
        self.results.push(CheckResult {
            subject,
            status: verdict,
        });
    }

    fn add_good(&mut self, subject: &'static str, text: impl Into<String>) {
        self.add(subject, CheckStatus::Good(text.into()));
    }

    fn add_doubtful(&mut self, subject: &'static str, problem: Problem) {
        self.add(subject, CheckStatus::Doubtful(problem));
    }

    async fn run(&mut self, platform: Rc<dyn Platform>, request: &OpenRequest) -> Result<()> {
        if request.later_version.is_none() {
            request.cleaned()?;
        }

        self.step = if request.settings.has(URI) {
            CATALOG
        } else {
            STORE
        };
        let located = match open_location(platform.clone(), request, None).await? {
            Opened::Data { located, catalog } => {
                if catalog.is_some_and(|catalog| catalog.rest().is_some()) {
                    self.add_good(
                        CATALOG,
                        "The catalog responds, accepts the credentials, and has the table.",
                    );
                }
                located
            }
            Opened::Catalog { catalog, .. } => match self.check_catalog(platform, catalog).await? {
                Some(located) => located,
                None => return Ok(()),
            },
        };

        self.step = STORE;
        self.check_store(&located.connection, &located.content)
            .await
    }

    /// Lists the catalog, and opens a table of it to try the store with, if it finds one.
    async fn check_catalog(
        &mut self,
        platform: Rc<dyn Platform>,
        catalog: Rc<CatalogClient>,
    ) -> Result<Option<Located>> {
        let table = first_table(&catalog).await?;
        let next_step = match &table {
            Some(table) => format!(
                "The remaining checks use the table {}.",
                dotted_name(&table.name)
            ),
            None => "No table was found to check the storage with.".to_owned(),
        };
        self.add_good(
            CATALOG,
            format!("The catalog responds, and can be listed. {next_step}"),
        );

        let Some(table) = table else {
            return Ok(None);
        };
        let request = catalog.open_request(&table);
        match open_location(platform, &request, Some(catalog)).await? {
            Opened::Data { located, .. } => Ok(Some(located)),
            Opened::Catalog { .. } => Ok(None),
        }
    }

    async fn check_store(
        &mut self,
        connection: &Connection,
        target: &LocationContent,
    ) -> Result<()> {
        let file = file_to_read(connection, target).await?;
        let reply = connection.read(&file, WantedBytes::Range(0..1)).await?;
        if connection.is_local() {
            self.add_good(STORE, "The files are on this computer, and can be read.");
            return Ok(());
        }
        let text = format!(
            "The storage responds, allows the browser to read its responses, and serves {}.",
            file_name(&file)
        );
        self.add_good(STORE, text);

        if connection.is_object_store() {
            self.check_listing(connection, parent(&file)).await;
        }
        self.check_headers(&file, &reply.head);
        if connection.is_object_store() {
            self.check_clock(connection, &reply.head);
        }
        Ok(())
    }

    async fn check_listing(&mut self, connection: &Connection, folder: &str) {
        let listing = ListRequest {
            depth: ListDepth::Direct,
            limit: Some(1),
            token: None,
        };
        match connection.list_page(folder, "", listing).await {
            Ok(_) => self.add_good("Listing", "Folders can be listed."),
            Err(problem) => self.add_doubtful("Listing", problem),
        }
    }

    /// Judges the head of the reply to a range read of `file`.
    fn check_headers(&mut self, file: &str, head: &ResponseHead) {
        let hidden = |detail: &str| Problem::new(Cause::HiddenHeader, detail).in_file(file);
        if head.status == 200 {
            let detail = "the server ignores range requests, so reading a footer or a column \
                downloads the file up to that point";
            let remedy =
                "Use a server that supports the Range header, and check any proxy in front of it.";
            self.add_doubtful(
                "Ranges",
                Problem::new(Cause::Unsupported, detail).with_remedy(remedy),
            );
        } else {
            self.add_good(
                "Ranges",
                "Range requests work, so parts of a file can be read.",
            );
            if head.content_range.is_some() {
                self.add_good("Content-Range", "The browser can read this header.");
            } else {
                let detail =
                    "Content-Range cannot be read, so finding a file's size takes one more request";
                self.add_doubtful("Content-Range", hidden(detail));
            }
        }

        if head.etag.is_some() {
            self.add_good("ETag", "The browser can read this header.");
        } else {
            let detail = "ETag is hidden or not sent, which does not affect reading";
            self.add_doubtful("ETag", hidden(detail));
        }
    }

    fn check_clock(&mut self, connection: &Connection, head: &ResponseHead) {
        // Where CORS hides the Date header, a refused signature may still have shown the offset.
        let offset_ms = match server_time(head, &[]) {
            Some(server_ms) => server_ms - connection.platform().now_ms(),
            None if connection.clock_offset_ms() != 0 => connection.clock_offset_ms(),
            None => {
                self.add_good(
                    "Clock",
                    "The object store hides its time, but accepts this computer's time.",
                );
                return;
            }
        };
        if offset_ms.abs() <= CLOCK_TOLERANCE_MS {
            self.add_good(
                "Clock",
                "This computer's clock agrees with the object store's.",
            );
            return;
        }

        let minutes = (offset_ms.abs() + 30_000) / 60_000;
        let direction = if offset_ms > 0 { "behind" } else { "ahead of" };
        let detail = format!("this computer is {minutes} minutes {direction} the object store");
        let problem = Problem::new(Cause::ClockSkew, detail).with_remedy(
            "Icesonde corrects the time of signatures that are refused, but you should still set \
             the clock.",
        );
        self.add_doubtful("Clock", problem);
    }
}

/// Gives the target's own file, or for a folder the first of its files that is not empty.
async fn file_to_read(connection: &Connection, target: &LocationContent) -> Result<String> {
    match target {
        LocationContent::Files { location } if FileType::from_location(location).is_none() => {
            let files = connection.list(location, ListDepth::All).await?;
            let first = files
                .iter()
                .find(|file| file.size != Some(0))
                .ok_or_else(|| {
                    Problem::new(Cause::NotFound, "the folder contains no files").in_file(location)
                })?;
            Ok(format!("{location}/{}", first.name))
        }
        _ => Ok(target.location().to_owned()),
    }
}

/// Looks for a table, depth first, in a limited number of namespaces.
async fn first_table(catalog: &CatalogClient) -> Result<Option<CatalogEntry>> {
    let mut pending = vec![Vec::new()];
    for _ in 0..MAX_NAMESPACES_TRIED {
        let Some(namespace) = pending.pop() else {
            break;
        };
        let entries = catalog.children(&namespace).await?;
        if let Some(table) = entries.iter().find(|entry| entry.kind.is_table()) {
            return Ok(Some(table.clone()));
        }

        let namespaces = entries
            .iter()
            .filter(|entry| entry.kind == EntryKind::Namespace);
        pending.extend(namespaces.rev().map(|entry| entry.name.clone()));
    }
    Ok(None)
}
