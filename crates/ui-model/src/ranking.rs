//! A catalog's tables by need, and their routine statements as one script.

use std::cmp::Reverse;

use icesonde_core::quoting::Engine;
use icesonde_core::{Problem, Result};
use icesonde_protocol::diagnosis::{HealthReport, Severity};

use crate::route::OpenTarget;
use crate::units;

#[derive(Debug, Clone, PartialEq)]
pub struct RankedTable {
    pub name: String,
    pub place: OpenTarget,
    pub is_guessed: bool,
    /// Why some of its checks could not be made.
    pub unread: Option<Problem>,
    pub checkup: Result<HealthReport>,
}

impl RankedTable {
    /// The sum of its findings' effects, which come largest first. Of those that one statement mends, the first counts.
    pub fn effect(&self) -> u64 {
        let findings = self
            .checkup
            .as_ref()
            .map_or(&[][..], |report| &report.findings);
        let is_repeat = |index: usize| {
            findings[index].is_routine
                && findings[..index].iter().any(|earlier| {
                    earlier.statements.is_some() && earlier.statements == findings[index].statements
                })
        };
        (0..findings.len())
            .filter(|index| !is_repeat(*index))
            .fold(0, |sum, index| findings[index].effect.saturating_add(sum))
    }

    /// Tables that do not open come first, then broken ones, and then the rest by what their fixes would save.
    fn rank(&self) -> impl Ord {
        let findings = self.checkup.iter().flat_map(|report| &report.findings);
        let is_broken = findings
            .clone()
            .any(|finding| finding.harm == Severity::Broken);
        (
            Reverse((
                self.checkup.is_err(),
                is_broken,
                self.effect(),
                findings.count(),
            )),
            &self.name,
        )
    }

    pub fn insert_into(self, tables: &mut Vec<Self>) {
        tables.insert(
            tables.partition_point(|other| other.rank() <= self.rank()),
            self,
        );
    }
}

/// On one line, whatever the text holds. A semicolon would end it for a scheduler that splits on those.
fn comment(text: &str) -> String {
    format!(
        "-- {}\n",
        text.trim_end().replace(
            |character: char| character.is_control() || ";$\u{2028}\u{2029}".contains(character),
            " "
        )
    )
}

/// What needs a decision is left out with a comment, as is all upkeep of a broken table.
pub fn script(all: &[RankedTable], engine: Engine, now_ms: i64) -> String {
    let mut script = comment(&format!(
        "Upkeep for {}, as Icesonde found it due at {} UTC.",
        engine.name(),
        units::time(now_ms)
    ));
    for table in all.iter().filter(|table| {
        !table
            .checkup
            .as_ref()
            .is_ok_and(|checkup| checkup.findings.is_empty())
    }) {
        script += &format!("\n{}", comment(&table.name));
        let mut findings = match &table.checkup {
            Ok(checkup) => Vec::from_iter(&checkup.findings),
            Err(problem) => {
                script += &comment(&format!(
                    "Not examined. {}: {}.",
                    problem.cause.title(),
                    problem.detail
                ));
                continue;
            }
        };
        findings.sort_by_key(|finding| finding.turn);
        let (is_broken, mut written) = (
            findings.iter().any(|one| one.harm == Severity::Broken),
            Vec::new(),
        );
        if table.is_guessed {
            script += &comment("Its metadata version was a guess, so these may not all be due.");
        }
        for finding in findings {
            let advice = finding
                .statements
                .as_ref()
                .map(|all| all.of(engine))
                .filter(|advice| !advice.sql.is_empty());
            script += &match advice {
                _ if !finding.is_routine => comment(&format!(
                    "{}: left out, as it needs a decision.",
                    finding.title
                )),
                _ if is_broken => comment(&format!(
                    "{}: left out until the table is mended.",
                    finding.title
                )),
                None => comment(&format!(
                    "{}: {} has no statement for it.",
                    finding.title,
                    engine.name()
                )),
                Some(advice) if written.contains(&advice) => {
                    comment(&format!("{}: mended above.", finding.title))
                }
                Some(advice) => {
                    written.push(advice);
                    format!(
                        "{}{}\n",
                        comment(&format!("{}. {}", finding.title, advice.note)),
                        advice.text()
                    )
                }
            };
        }
    }
    script
}
