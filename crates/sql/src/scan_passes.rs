//! Pulls a scan's batches from one scanner, or from several that each read a share of it.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::physical_expr::PhysicalExpr;
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use icesonde_core::Result;
use icesonde_core::relation::{Relation, ScanPlan, ScanShare};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{Describe, NextBatch, PlanScan};
use icesonde_protocol::scan::{Ipc, ScanStep};

use crate::cutoff::cutoff_hint;
use crate::page;
use crate::query_run::QueryRun;

/// How many batches a scanner is asked for beyond the one that is awaited.
const MAX_BATCHES_AHEAD: usize = 3;

/// A scan that the first scanner has planned, with all that another needs to plan it too.
#[derive(Debug)]
pub(crate) struct PlannedScan {
    /// The run whose totals count what the scan reads.
    pub run: QueryRun,
    /// The session through which the relation is read.
    pub session: SessionId,
    /// What is scanned.
    pub relation: Relation,
    /// The question that gave `plan`.
    pub question: PlanScan,
    /// The first scanner's number for the scan, and its bounds on the files, bytes and rows.
    pub plan: ScanPlan,
}

/// One scanner's pass over its share of a scan.
struct ScannerPass {
    scanner: u8,
    question: NextBatch,
    asked: VecDeque<AskedStep>,
    received: usize,
}

struct AskedStep {
    known_files: u32,
    answer: BoxFuture<'static, Result<ScanStep>>,
}

/// A running scan. The scanners give their batches in turn, so the order does not depend on timing.
pub(crate) struct ScanPasses {
    scan: Arc<PlannedScan>,
    /// A condition that tightens as the query runs. Rows that fail it are not wanted.
    cutoff: Option<Arc<dyn PhysicalExpr>>,
    /// The passes that have not ended. The first is the next to give a batch.
    passes: VecDeque<ScannerPass>,
}

impl PlannedScan {
    /// Has the other scanners plan the scan, and returns the number of each that can share it, with
    /// the id of its plan. One that fails, or sees another version of the table, is left out.
    pub(crate) async fn plan_on_other_scanners(&self) -> Vec<(u8, u32)> {
        let count = page::add_scanners().await.unwrap_or(1);
        let plans = join_all((1..count).map(|scanner| self.plan_on(scanner))).await;
        let fits = |plan: &ScanPlan| plan.shareable_version == self.plan.shareable_version;
        (1..count)
            .zip(plans)
            .filter_map(|(scanner, plan)| Some((scanner, plan.ok().filter(fits)?.id)))
            .collect()
    }

    async fn plan_on(&self, scanner: u8) -> Result<ScanPlan> {
        let describe = Describe {
            run: self.run.id,
            relation: self.relation.clone(),
        };
        let described = page::ask_scanner(scanner, self.session, describe).await?;
        let question = PlanScan {
            relation: described.relation,
            ..self.question.clone()
        };
        page::ask_scanner(scanner, self.session, question).await
    }
}

impl ScanPasses {
    /// Starts a pass on the first scanner, and on each of `others` under its own plan's id.
    pub(crate) fn start(
        scan: Arc<PlannedScan>,
        others: &[(u8, u32)],
        cutoff: Option<Arc<dyn PhysicalExpr>>,
    ) -> Self {
        let count = others.len() as u8 + 1;
        let plans = [(0, scan.plan.id)]
            .into_iter()
            .chain(others.iter().copied());
        let passes = plans.zip(0..).map(|((scanner, plan), index)| ScannerPass {
            scanner,
            question: NextBatch {
                run: scan.run.id,
                plan,
                pass: page::new_id(),
                cutoff: None,
                share: ScanShare { index, count },
                known_files: 0,
            },
            asked: VecDeque::new(),
            received: 0,
        });
        Self {
            passes: passes.collect(),
            scan,
            cutoff,
        }
    }

    /// Returns the next batch, or `None` once every pass has ended.
    pub(crate) async fn next(&mut self) -> Result<Option<Ipc>> {
        let scan = self.scan.clone();
        self.ask_ahead(1);
        while let Some(mut pass) = self.passes.pop_front()
            && let Some(asked) = pass.asked.pop_front()
        {
            let step = asked.answer.await?;
            scan.run
                .totals()
                .add_step(scan.session, pass.scanner, asked.known_files, &step);
            scan.run.report_progress();
            if step.batch.is_some() {
                pass.received += 1;
                self.passes.push_back(pass);
                self.ask_ahead(0);
                return Ok(step.batch);
            }
        }
        Ok(None)
    }

    /// Leaves each pass with at least `least` open questions. From its third batch on, a scanner
    /// decodes ahead while the earlier ones are used. A short query never gets that far.
    fn ask_ahead(&mut self, least: usize) {
        // Each batch that is asked for early misses the cutoff that the ones before it would give.
        let most = if self.cutoff.is_some() {
            1
        } else {
            MAX_BATCHES_AHEAD
        };
        let PlannedScan { run, session, .. } = &*self.scan;
        for pass in &mut self.passes {
            let wanted = pass.received.saturating_sub(1).clamp(least, most);
            while pass.asked.len() < wanted {
                let known_files = run.totals().known_files(*session, pass.scanner);
                let question = NextBatch {
                    cutoff: self.cutoff.as_ref().map(cutoff_hint),
                    known_files,
                    ..pass.question.clone()
                };
                pass.asked.push_back(AskedStep {
                    known_files,
                    answer: page::ask_scanner(pass.scanner, *session, question).boxed(),
                });
            }
        }
    }
}
