//! The connection check: each thing that opening a table needs, tried in turn.

use std::ops::Range;
use std::rc::Rc;

use icesonde_core::name::dotted;
use icesonde_core::{Cause, Problem, Result, file_name, parent};

use crate::catalog::{CatalogClient, EntryKind};
use crate::connection::Connection;
use crate::http::{HttpResponse, WantedBytes};
use crate::http_client::CLOCK_TOLERANCE_MS;
use crate::location_content::LocationContent;
use crate::locator::Located;
use crate::open::{Opened, enter};
use crate::open_request::OpenRequest;
use crate::platform::Platform;
use crate::response::server_time;
use crate::s3::{ListDepth, ListRequest};
use crate::settings::URI;

const MAX_NAMESPACES_TRIED: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CheckStatus {
    Good(String),
    /// Tables still open.
    Doubtful(Problem),
    Bad(Problem),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckResult {
    pub subject: &'static str,
    pub verdict: CheckStatus,
}

/// It ends at the first step that fails.
pub async fn check(platform: Rc<dyn Platform>, request: &OpenRequest) -> Vec<CheckResult> {
    let mut report = CheckLog {
        results: Vec::new(),
        step: "Settings",
    };
    if let Err(problem) = report.run(platform, request).await {
        if report.step == "Store" && problem.cause == Cause::NotFound {
            report.good("Store", "It answers, and lets this page read its replies.");
            report.step = "Location";
        }
        report.add(report.step, CheckStatus::Bad(problem));
    }
    report.results
}

struct CheckLog {
    results: Vec<CheckResult>,
    /// The one to blame for a failure.
    step: &'static str,
}

impl CheckLog {
    fn add(&mut self, subject: &'static str, verdict: CheckStatus) {
        self.results.push(CheckResult { subject, verdict });
    }

    fn good(&mut self, subject: &'static str, text: impl Into<String>) {
        self.add(subject, CheckStatus::Good(text.into()));
    }

    async fn run(&mut self, platform: Rc<dyn Platform>, request: &OpenRequest) -> Result<()> {
        if request.later.is_none() {
            request.cleaned()?;
        }
        self.step = if request.settings.has(URI) {
            "Catalog"
        } else {
            "Store"
        };
        let located = match enter(platform.clone(), request, None).await? {
            Opened::Data(located, catalog) => {
                if catalog.is_some_and(|catalog| catalog.rest().is_some()) {
                    self.good(
                        "Catalog",
                        "It answers, accepts the login, and has the table.",
                    );
                }
                located
            }
            Opened::Catalog(catalog, _) => {
                let table = first_table(&catalog).await?;
                let found = table.as_ref().map_or(
                    "No table was found to try the store with.".to_owned(),
                    |(name, _)| format!("The rest is tried on {name}."),
                );
                self.good("Catalog", format!("It answers, and can be listed. {found}"));
                let Some((_, location)) = table else {
                    return Ok(());
                };
                match enter(
                    platform,
                    &OpenRequest::new(&location, catalog.settings.clone()),
                    Some(catalog),
                )
                .await?
                {
                    Opened::Data(located, _) => located,
                    Opened::Catalog(..) => return Ok(()),
                }
            }
        };
        self.step = "Store";
        self.store(&located).await
    }

    async fn store(
        &mut self,
        Located {
            connection, target, ..
        }: &Located,
    ) -> Result<()> {
        let file = match target {
            LocationContent::Files { location }
                if icesonde_core::FileType::of(location).is_none() =>
            {
                let first = connection
                    .list(location, ListDepth::All)
                    .await?
                    .into_iter()
                    .find(|file| file.size != Some(0));
                let none =
                    || Problem::new(Cause::NotFound, "the folder holds no file").in_file(location);
                format!("{location}/{}", first.ok_or_else(none)?.name)
            }
            other => other.location().to_owned(),
        };
        let reply = connection
            .read(&file, WantedBytes::Range(Range { start: 0, end: 1 }))
            .await?;
        if connection.is_local() {
            self.good("Store", "The files are on this computer, and can be read.");
            return Ok(());
        }
        self.good(
            "Store",
            format!(
                "It answers, lets this page read its replies, and serves {}.",
                file_name(&file)
            ),
        );
        if connection.is_s3() {
            let listing = ListRequest {
                depth: ListDepth::Direct,
                limit: Some(1),
                token: None,
            };
            match connection.list_page(parent(&file), "", listing).await {
                Ok(_) => self.good("Listing", "Folders can be listed."),
                Err(problem) => self.add("Listing", CheckStatus::Doubtful(problem)),
            }
        }
        self.headers(&file, &reply);
        self.clock(connection, &reply);
        Ok(())
    }

    fn headers(&mut self, file: &str, HttpResponse { head, .. }: &HttpResponse) {
        let hidden = |detail: &str| {
            CheckStatus::Doubtful(Problem::new(Cause::HiddenHeader, detail).in_file(file))
        };
        if head.status == 200 {
            let problem = Problem::new(
                Cause::Unsupported,
                "the server ignores ranges, so a footer or a column costs its file up to that point",
            )
            .remedy("Use a server that honours the Range header, and check any proxy before it.");
            self.add("Ranges", CheckStatus::Doubtful(problem));
        } else {
            self.good("Ranges", "A part of a file can be read by itself.");
            match head.content_range {
                Some(_) => self.good("Content-Range", "It can be read."),
                None => self.add(
                    "Content-Range",
                    hidden("Content-Range cannot be read, so a file's size costs one more request"),
                ),
            }
        }
        match head.etag.is_some() {
            true => self.good("ETag", "It can be read."),
            false => self.add(
                "ETag",
                hidden("ETag is hidden or not sent, which does no harm to reading"),
            ),
        }
    }

    fn clock(&mut self, connection: &Connection, reply: &HttpResponse) {
        let learnt = Some(connection.clock_offset_ms()).filter(|offset| *offset != 0);
        let seen =
            server_time(&reply.head, &[]).map(|server_ms| server_ms - connection.tab().now_ms());
        match seen.or(learnt) {
            _ if !connection.is_s3() => {}
            None => self.good(
                "Clock",
                "The store hides its time, but takes this computer's.",
            ),
            Some(offset) if offset.abs() <= CLOCK_TOLERANCE_MS => {
                self.good("Clock", "It agrees with the store's.")
            }
            Some(offset) => {
                let (minutes, way) = (
                    (offset.abs() + 30_000) / 60_000,
                    if offset > 0 { "behind" } else { "ahead of" },
                );
                let problem =
                    Problem::new(Cause::ClockSkew, format!("this computer is {minutes} minutes {way} the store"))
                        .remedy("Signatures are corrected for it where they are refused. Set the clock all the same.");
                self.add("Clock", CheckStatus::Doubtful(problem));
            }
        }
    }
}

/// Its name and its location.
async fn first_table(catalog: &CatalogClient) -> Result<Option<(String, String)>> {
    let mut pending = vec![Vec::new()];
    for _ in 0..MAX_NAMESPACES_TRIED {
        let Some(namespace) = pending.pop() else {
            break;
        };
        let entries = catalog.children(&namespace).await?;
        if let Some(table) = entries
            .iter()
            .find(|entry| matches!(entry.kind, EntryKind::Table | EntryKind::GuessedTable))
        {
            return Ok(Some((dotted(&table.name), table.location.clone())));
        }
        pending.extend(
            entries
                .iter()
                .rev()
                .filter(|entry| entry.kind == EntryKind::Namespace)
                .map(|entry| entry.name.clone()),
        );
    }
    Ok(None)
}
