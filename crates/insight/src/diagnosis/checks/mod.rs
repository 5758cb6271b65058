//! Every check that can give a finding.

mod deletes;
mod files;
pub(crate) mod flaws;
mod integrity;
mod upkeep;

use std::cell::OnceCell;
use std::cmp::Reverse;

use icesonde_core::Result;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Checkup, Finding, Harm, SmallTable, Topic};
use icesonde_protocol::units::percent;

use self::flaws::Flaws;
use super::case::{Case, share, total};
use super::models::amoro;
use super::models::burden::Load;
use super::options::property;
use crate::facts::facts;

/// How many files or partitions a finding names.
const EVIDENCE_ROWS: usize = 5;

pub(crate) enum Verdict {
    /// With what was measured.
    Clear(String),
    Unchecked(String),
    Found(Box<Finding>),
}

pub(crate) struct Check {
    pub id: &'static str,
    pub title: &'static str,
    pub topic: Topic,
    needs_manifests: bool,
    judge: fn(&Exam) -> Result<Verdict>,
}

const fn check(
    id: &'static str,
    title: &'static str,
    topic: Topic,
    needs_manifests: bool,
    judge: fn(&Exam) -> Result<Verdict>,
) -> Check {
    Check { id, title, topic, needs_manifests, judge }
}

/// In the order in which their statements are best run.
pub(crate) const CHECKS: [Check; 17] = [
    check("unreadable-manifests", "Readable manifests", Topic::Audit, false, integrity::unreadable),
    check("missing-files", "Missing and damaged files", Topic::Audit, true, integrity::missing),
    check("duplicate-paths", "Duplicate paths", Topic::Audit, true, integrity::duplicates),
    check("wrong-counts", "Manifests against real sizes and row counts", Topic::Audit, true, integrity::counts),
    check("bad-bounds", "Bounds against footers", Topic::Audit, true, integrity::bounds),
    check("broken-history", "Files of other snapshots", Topic::Audit, false, integrity::history),
    check("wrong-summary", "Summary and list against manifests", Topic::Audit, true, integrity::summary),
    check("delete-load", "Delete files per data file", Topic::Deletes, true, deletes::load),
    check("small-files", "Small files", Topic::Compaction, true, files::small),
    check("tiny-partitions", "Partition sizes", Topic::Compaction, true, files::tiny_partitions),
    check("unsorted", "Sort order", Topic::Clustering, true, files::unsorted),
    check("no-statistics", "Column statistics", Topic::Clustering, true, files::without_statistics),
    check("dangling-deletes", "Dangling deletes", Topic::Deletes, true, deletes::dangling),
    check("too-many-manifests", "Number of manifests", Topic::Audit, false, upkeep::manifests),
    check("stale-snapshots", "Stale snapshots", Topic::Retention, false, upkeep::snapshots),
    check("bloated-metadata", "Size of the metadata file", Topic::Retention, false, upkeep::metadata),
    check("orphans", "Orphan files", Topic::Storage, false, upkeep::orphans),
];

/// A case, with what several checks share.
pub(crate) struct Exam<'a> {
    pub case: &'a Case<'a>,
    flaws: OnceCell<std::sync::Arc<Flaws>>,
    loads: OnceCell<Result<Vec<(u32, Load)>>>,
}

impl<'a> Exam<'a> {
    pub fn new(case: &'a Case<'a>) -> Self {
        Self { case, flaws: OnceCell::new(), loads: OnceCell::new() }
    }

    pub fn flaws(&self) -> &std::sync::Arc<Flaws> {
        self.flaws.get_or_init(|| Flaws::of(self.case).into())
    }

    fn loads(&self) -> Result<&[(u32, Load)]> {
        let each = || self.case.partitions().map(|(id, files)| Ok((id, self.case.burdens()?.load(files)?))).collect();
        self.loads.get_or_init(each).as_deref().map_err(Clone::clone)
    }

    /// What opening a file is worth in bytes, as Iceberg reckons it when it plans splits.
    fn open_cost(&self, files: u64) -> u64 {
        files.saturating_mul(property(self.case.table, "read.split.open-file-cost").ok().flatten().unwrap_or(4 << 20))
    }

    /// Such as `about 40% of a full scan's cost`.
    fn of_scan(&self, saved: u64) -> String {
        let loads = self.loads().unwrap_or_default().iter().flat_map(|(_, load)| [load.data, load.applied]);
        let manifests = self.case.list.iter().map(|file| total([file.manifest_length.unwrap_or(0), self.open_cost(1)]));
        let whole = total(loads.map(|one| total([one.bytes, self.open_cost(one.files)])).chain(manifests));
        format!("about {} of a full scan's cost", percent(share(saved, whole).min(1.0)))
    }

    /// A problem's own words may hold a path, which a finding's may not.
    pub fn judge(&self, check: &Check) -> Verdict {
        if check.needs_manifests && self.case.need_whole().is_err() {
            return Verdict::Unchecked("not every manifest has been read".to_owned());
        }
        match (check.judge)(self) {
            Ok(Verdict::Found(finding)) => {
                Verdict::Found(Box::new(Finding { id: check.id.to_owned(), topic: check.topic, ..*finding }))
            }
            Ok(other) => other,
            Err(problem) => Verdict::Unchecked(problem.detail),
        }
    }
}

/// To be filled in further.
fn finding(
    harm: Harm,
    title: String,
    cause: impl Into<String>,
    inputs: Vec<(&str, Cell)>,
    threshold: impl Into<String>,
) -> Finding {
    Finding {
        id: String::new(),
        title,
        harm,
        cause: cause.into(),
        inputs: facts(inputs),
        threshold: threshold.into(),
        gain: String::new(),
        effect: 0,
        evidence: SmallTable::default(),
        topic: Topic::Health,
        statements: None,
        is_routine: false,
        options: Vec::new(),
        turn: 0,
    }
}

fn found(finding: Finding) -> Result<Verdict> {
    Ok(Verdict::Found(Box::new(finding)))
}

/// The first few by `weight`.
fn worst<T>(mut all: Vec<T>, weight: impl Fn(&T) -> u64) -> Vec<T> {
    all.sort_by_key(|one| Reverse(weight(one)));
    all.truncate(EVIDENCE_ROWS);
    all
}

pub(crate) fn examine(case: &Case) -> Checkup {
    let exam = Exam::new(case);
    let scores = case.need_whole().and_then(|()| amoro::Settings::of(case)?.evaluate(case));
    let amoro_score = scores.ok().map(|all| amoro::table_scores(&all).iter().sum());
    let mut checkup = Checkup { findings: Vec::new(), passed: Vec::new(), unchecked: Vec::new(), amoro_score };
    for (check, turn) in CHECKS.iter().zip(0..) {
        match exam.judge(check) {
            Verdict::Clear(_) => checkup.passed.push(check.title.to_owned()),
            Verdict::Unchecked(why) => checkup.unchecked.push((check.title.to_owned(), why)),
            Verdict::Found(finding) => checkup.findings.push(Finding { turn, ..*finding }),
        }
    }
    checkup.findings.sort_by_key(|finding| (finding.harm != Harm::Broken).then_some(Reverse(finding.effect)));
    checkup
}
