//! A catalog's tables by need, and their routine statements as one script.

use std::cmp::Reverse;

use icesonde_client::CatalogEntry;
use icesonde_core::quoting::Engine;
use icesonde_core::{Problem, Result, units};
use icesonde_protocol::diagnosis::{HealthReport, Severity};

use crate::route::OpenTarget;

/// One table of a catalog, with the outcome of its health checks.
#[derive(Debug, Clone, PartialEq)]
pub struct RankedTable {
    /// The table's name, with dots between its parts.
    pub name: String,
    /// The table as its catalog lists it.
    pub entry: CatalogEntry,
    /// What to open to see the table.
    pub target: OpenTarget,
    /// Whether its current metadata version was a guess.
    pub is_guessed: bool,
    /// Why some of its checks could not be made.
    pub unread: Option<Problem>,
    /// Its findings, or why it could not be examined.
    pub health: Result<HealthReport>,
}

impl RankedTable {
    /// Sums its findings' effects, which come largest first. Of those that one statement mends, the
    /// first counts.
    fn saved_bytes(&self) -> u64 {
        let Ok(HealthReport { findings, .. }) = &self.health else {
            return 0;
        };
        let mut sum = 0;
        for (index, finding) in findings.iter().enumerate() {
            let is_repeat = finding.is_routine
                && finding.statements.is_some()
                && findings[..index]
                    .iter()
                    .any(|earlier| earlier.statements == finding.statements);
            if !is_repeat {
                sum = finding.saved_bytes.saturating_add(sum);
            }
        }
        sum
    }

    /// Gives the sort key. Tables that do not open come first, then broken ones, and then the rest
    /// by what their fixes would save.
    fn rank(&self) -> impl Ord {
        let findings = self.health.iter().flat_map(|report| &report.findings);
        let is_broken = findings
            .clone()
            .any(|finding| finding.severity == Severity::Broken);
        let need = (
            self.health.is_err(),
            is_broken,
            self.saved_bytes(),
            findings.count(),
        );
        (Reverse(need), &self.name)
    }

    /// Adds the table to a list that is in order of need, and keeps that order.
    pub fn insert_into(self, tables: &mut Vec<Self>) {
        let index = tables.partition_point(|other| other.rank() <= self.rank());
        tables.insert(index, self);
    }
}

/// Makes a SQL comment on one line, whatever the text holds. A semicolon would end it for a
/// scheduler that splits on those.
fn comment(text: &str) -> String {
    let is_unsafe =
        |character: char| character.is_control() || ";$\u{2028}\u{2029}".contains(character);
    format!("-- {}\n", text.trim_end().replace(is_unsafe, " "))
}

/// Says how many namespaces and folders a ranking did not look into.
pub fn unlisted_text(unlisted: usize) -> String {
    format!(
        "{} of the namespaces and folders could not be listed.",
        units::count(unlisted as u64)
    )
}

/// Writes the routine statements of every table as one script. What needs a decision is left out
/// with a comment, as is all upkeep of a broken table. `unlisted` counts the namespaces and folders
/// that were not looked into.
pub fn maintenance_script(
    tables: &[RankedTable],
    unlisted: usize,
    engine: Engine,
    now_ms: i64,
) -> String {
    let mut script = comment(&format!(
        "Upkeep for {}, as Icesonde found it due at {} UTC.",
        engine.name(),
        units::time(now_ms)
    ));
    if unlisted > 0 {
        script += &comment(&format!(
            "Some tables may be missing. {}",
            unlisted_text(unlisted)
        ));
    }
    for table in tables {
        let body = match &table.health {
            Ok(report) if report.findings.is_empty() => continue,
            Ok(report) => table_script(table, report, engine),
            Err(problem) => comment(&format!(
                "Not examined. {}: {}.",
                problem.cause.title(),
                problem.detail
            )),
        };
        script += &format!("\n{}", comment(&table.name));
        script += &body;
    }
    script
}

/// Writes one table's statements in their turns, with a comment for each finding.
fn table_script(table: &RankedTable, report: &HealthReport, engine: Engine) -> String {
    let mut script = String::new();
    if table.is_guessed {
        script += &comment("Its metadata version was a guess, so these may not all be due.");
    }

    let mut findings = Vec::from_iter(&report.findings);
    findings.sort_by_key(|finding| finding.run_order);
    let is_broken = findings
        .iter()
        .any(|finding| finding.severity == Severity::Broken);
    let mut written = Vec::new();
    for finding in findings {
        let title = &finding.title;
        let advice = finding
            .statements
            .as_ref()
            .map(|statements| statements.for_engine(engine))
            .filter(|advice| !advice.sql.is_empty());
        script += &match advice {
            _ if !finding.is_routine => {
                comment(&format!("{title}: left out, as it needs a decision."))
            }
            _ if is_broken => comment(&format!("{title}: left out until the table is mended.")),
            None => comment(&format!(
                "{title}: {} has no statement for it.",
                engine.name()
            )),
            Some(advice) if written.contains(&advice) => {
                comment(&format!("{title}: mended above."))
            }
            Some(advice) => {
                written.push(advice);
                let heading = comment(&format!("{title}. {}", advice.note));
                format!("{heading}{}\n", advice.text())
            }
        };
    }
    script
}
