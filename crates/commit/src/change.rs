//! One change, from its preview to its commit.

use std::cell::Cell;

use icesonde_core::name::dotted;
use icesonde_core::orders::Order;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{Draft, SQL, Stage, State, Target, Unneeded, Venue};
use icesonde_protocol::diagnosis::Block;
use icesonde_protocol::units::counted;
use uuid::Uuid;

use crate::actions::{self, Action, Setting};
use crate::base::Base;
use crate::catalog::{self, Catalog, Head};
use crate::data::{Bench, Meter};
use crate::edit::Edit;
use crate::lake::Written;
use crate::landing::{Landing, Sight, Trace, look, settle};
use crate::plan::{Leftovers, Plan, Work};
use crate::stage::stage;
use crate::{Lake, Progress, bad_input, deletion, snapshot, statement};

const MAX_ATTEMPTS: u32 = 40;
/// Of those that are refused though nothing has changed.
const MAX_FUTILE_ATTEMPTS: u32 = 3;
const MAX_PAUSE_MS: u32 = 2000;

pub(crate) struct Change {
    lake: Lake,
    /// Its time is that of the preview, so that an age means the same at each attempt.
    target: Target,
    /// The table that the page shows.
    open: Target,
    action: &'static Action,
    draft: Draft,
    seed: Uuid,
    catalog: Option<Box<dyn Catalog>>,
    base: Option<Base>,
    plan: Plan,
    state: State,
    /// Of the attempt whose fate is unknown, and whether it was the last step.
    pending: Option<(Trace, bool)>,
    is_proven: bool,
    /// What the plan's task has made, once it has run.
    edit: Option<Edit>,
    /// The task's files, which outlive a step that is cancelled: those of the edit, and those that no commit names.
    files: Written,
    scratch: Written,
    /// Whether an attempt may have landed though it was refused.
    is_in_doubt: Cell<bool>,
}

pub(crate) async fn load_base(
    lake: &Lake,
    catalog: Option<&dyn Catalog>,
    target: &Target,
    earlier: Option<&Base>,
) -> Result<Base> {
    match (&target.venue, catalog.zip(target.table.as_ref())) {
        (Venue::Outside { location, .. }, _) => Base::at(lake, Head::at(location), &target.paths, earlier).await,
        (_, Some((catalog, name))) => Base::load(lake, catalog, name, &target.paths, earlier).await,
        (_, None) => Err(bad_input("this action needs a table").remedy("Name one.")),
    }
}

impl Change {
    pub async fn propose(lake: &Lake, open: Target, draft: Draft, progress: Progress<'_>) -> Result<(Self, Stage)> {
        let (target, draft) =
            if draft.action == SQL { statement::read(open.clone(), &draft)? } else { (open.clone(), draft) };
        let (action, catalog) = (actions::find(&draft.action)?, catalog::of(lake, &target.venue));
        let (lake, seed, plan, state) = (lake.clone(), Uuid::new_v4(), Plan::default(), State::Previewed);
        let (base, pending, is_proven, edit, files, scratch, is_in_doubt) = Default::default();
        let mut change = Self {
            lake,
            target,
            open,
            action,
            draft,
            seed,
            catalog,
            base,
            plan,
            state,
            pending,
            is_proven,
            edit,
            files,
            scratch,
            is_in_doubt,
        };
        change.reload().await?;
        change.target.subject.now_ms =
            change.base.as_ref().map_or(change.lake.clerk.now_ms(), |base| base.now_ms(&change.lake));
        change.plan = change.make_plan(progress).await?;
        let stage = change.preview(State::Previewed, None);
        Ok((change, stage))
    }

    async fn reload(&mut self) -> Result<()> {
        if self.action.needs_metadata() {
            self.base = Some(load_base(&self.lake, self.catalog.as_deref(), &self.target, self.base.as_ref()).await?);
        }
        Ok(())
    }

    fn setting<'a>(&'a self, progress: Progress<'a>) -> Setting<'a> {
        let (catalog, values) = (self.catalog.as_deref(), &self.draft.values);
        Setting { lake: &self.lake, target: &self.target, open: &self.open, catalog, values, seed: self.seed, progress }
    }

    async fn make_plan(&self, progress: Progress<'_>) -> Result<Plan> {
        self.action.plan(self.setting(progress), self.base.as_ref()).await
    }

    fn refusal(&self) -> Option<Problem> {
        match &self.target.venue {
            Venue::Outside { reason, .. } => Some(reason.clone()),
            _ => self.base.as_ref().and_then(Base::moved_refusal).or(self.plan.refusal.clone()),
        }
    }

    fn tell(&mut self, state: State, blocks: Vec<Block>) -> Stage {
        self.state = state;
        let unneeded = self.leftovers().map(|leftovers| Unneeded {
            amount: leftovers.files.iter().map(|file| file.size.unwrap_or(0)).collect(),
            table: self
                .target
                .table
                .as_deref()
                .map(dotted)
                .filter(|_| self.may_delete() && leftovers.refusal.is_none()),
        });
        let new_name = self.plan.new_name.clone().filter(|_| state == State::Committed);
        let (table, writes_files) =
            (self.target.table.as_deref().map(dotted), matches!(self.plan.work, Work::Errand(_)));
        Stage { unneeded, new_name, table, writes_files, ..stage(state, &self.plan.title, blocks) }
    }

    pub fn leftovers(&self) -> Option<&Leftovers> {
        let is_told = !matches!(self.state, State::Unknown | State::Failed);
        self.plan.leftovers.as_ref().filter(|leftovers| is_told && !leftovers.files.is_empty())
    }

    fn may_delete(&self) -> bool {
        matches!(self.state, State::Committed | State::Listed)
    }

    fn preview(&mut self, state: State, first: Option<Block>) -> Stage {
        let (shown, statements) = (
            self.plan.remarks.iter().chain(&self.plan.blocks).cloned(),
            self.plan.statements.clone().map(Block::Statements),
        );
        let (state, blocks) = match self.refusal() {
            Some(reason) => {
                let why = if self.plan.has_statement() {
                    Block::Aside(left_to_an_engine(&reason))
                } else {
                    Block::Problem(reason)
                };
                (State::Refused, [why].into_iter().chain(shown).chain(statements).collect())
            }
            None => (
                if matches!(self.plan.work, Work::Nothing) { State::Listed } else { state },
                first.into_iter().chain(shown).collect(),
            ),
        };
        self.tell(state, blocks)
    }

    fn check_waiting(&self) -> Result<()> {
        match self.state.asks() {
            true => Ok(()),
            false => Err(bad_input("no change is waiting to be committed").remedy("Preview one first.")),
        }
    }

    /// The change still waits afterwards, unless this has failed.
    pub async fn write(&mut self, is_proven: bool, progress: Progress<'_>) -> Result<Stage> {
        self.check_waiting()?;
        Ok(match self.prepare(is_proven, progress).await {
            Ok(()) => self.preview(self.state, None),
            Err(problem) => self.fail(problem).await,
        })
    }

    pub async fn abandon(&mut self) -> Result<Stage> {
        self.check_waiting()?;
        Ok(self.fail(Problem::cancelled().remedy("The table is as it was.")).await)
    }

    pub async fn commit(&mut self, is_proven: bool, progress: Progress<'_>) -> Result<Stage> {
        self.check_waiting()?;
        // If this future is dropped, nothing may be sent again.
        self.state = State::Failed;
        let outcome = match self.prepare(is_proven, progress).await {
            Ok(()) => self.retry(progress).await,
            Err(problem) => Err(problem),
        };
        Ok(match outcome {
            Ok(stage) => stage,
            Err(problem) => self.fail(problem).await,
        })
    }

    async fn fail(&mut self, problem: Problem) -> Stage {
        self.lake.discard(&self.scratch).await;
        if !self.is_in_doubt.get() {
            self.lake.discard(&self.files).await;
        }
        let statements =
            self.plan.statements.clone().filter(|_| problem.cause == Cause::TooLarge).map(Block::Statements);
        self.tell(State::Failed, [Block::Problem(problem)].into_iter().chain(statements).collect())
    }

    /// Tries the store's conditions, and runs the plan's task if it has one. Neither is done twice.
    async fn prepare(&mut self, is_proven: bool, progress: Progress<'_>) -> Result<()> {
        let catalog = self.catalog.as_deref().ok_or_else(|| bad_input("the table has no catalog"))?;
        if !is_proven && !self.is_proven {
            catalog.prove().await?;
        }
        self.is_proven = true;
        let (Work::Errand(errand), None) = (&self.plan.work, &self.edit) else { return Ok(()) };
        if let Some((name, metadata)) = &errand.new_table {
            self.base = Some(catalog.stage(name, metadata).await?);
        }
        let (lake, base) = (&self.lake, self.base.as_ref().ok_or_else(|| bad_input("this action needs a table"))?);
        let meter = Meter::new(lake, progress, errand.task.effort());
        self.edit = Some(
            errand.task.perform(&Bench { lake, base, written: &self.files, scratch: &self.scratch, meter }).await?,
        );
        lake.discard(&self.scratch).await;
        Ok(())
    }

    async fn retry(&mut self, progress: Progress<'_>) -> Result<Stage> {
        let (mut lost, mut futile) = (None, 0);
        for attempt in 0..MAX_ATTEMPTS {
            let location = |base: &Option<Base>| base.as_ref().map(|base| base.head.location.clone());
            let before = location(&self.base);
            self.reload().await?;
            futile = if before == location(&self.base) { futile + 1 } else { 0 };
            if let Some(stage) = self.plan_again(progress).await? {
                return Ok(stage);
            }
            lost.take_if(|_| futile > MAX_FUTILE_ATTEMPTS).map_or(Ok(()), Err)?;
            match self.attempt().await? {
                (Landing::Landed(fault), _) => return Ok(self.committed(fault, attempt)),
                (Landing::Unknown(problem, trace), is_last) => return Ok(self.unknown(Some(problem), trace, is_last)),
                (Landing::Lost(problem), _) if self.base.as_ref().is_some_and(Base::is_unpublished) => {
                    return Err(problem.remedy("Another table has taken the name since the preview. Choose another."));
                }
                (Landing::Lost(problem), _) => lost = Some(problem),
            }
            self.lake.ask(Order::Pause { ms: (40 << attempt.min(6)).min(MAX_PAUSE_MS) }).await?;
        }
        Err(Problem::new(Cause::Conflict, format!("other commits won {MAX_ATTEMPTS} races in a row"))
            .remedy("Try again when the table is less busy."))
    }

    /// Gives a stage if the user must be asked again. An edit is not planned again, but checked at each attempt.
    async fn plan_again(&mut self, progress: Progress<'_>) -> Result<Option<Stage>> {
        if self.edit.is_some() {
            return self.refusal().map_or(Ok(None), Err);
        }
        let plan = self.make_plan(progress).await?;
        if plan.is_like(&self.plan) && self.refusal().is_none() {
            self.plan = plan;
            return Ok(None);
        }
        self.plan.if_changed.take().map_or(Ok(()), Err)?;
        self.plan = plan;
        let warning = "Another writer has changed things since the preview, and this change was not committed. This is how it stands now.";
        Ok(Some(self.preview(State::Changed, Some(Block::Warning(warning.to_owned())))))
    }

    /// With whether it was the last step that went so.
    async fn attempt(&self) -> Result<(Landing, bool)> {
        let (lake, written) = (&self.lake, Written::default());
        let catalog = self.catalog.as_deref().ok_or_else(|| bad_input("the table has no catalog"))?;
        let name = self.plan.new_name.as_ref().or(self.target.table.as_ref());
        let (base, name) = match (&self.plan.work, self.base.as_ref().zip(name)) {
            (Work::Steps(steps), _) => return self.take_steps(catalog, steps).await,
            (_, found) => found.ok_or_else(|| bad_input("this action needs a table"))?,
        };
        let attempt = async {
            let updates = match (&self.plan.work, &self.edit) {
                (_, Some(edit)) => snapshot::write_edit(lake, base, edit, &written).await?,
                (Work::RemoveFiles(manifests), _) => snapshot::write_removal(lake, base, manifests, &written).await?,
                (Work::Update(updates), _) => updates.clone(),
                _ => return Err(bad_input("there is nothing to commit")),
            };
            catalog.commit(name, base, &updates, &written).await
        };
        let landing = settle(lake, catalog, attempt.await, &written).await;
        // A new table may have landed and then been renamed, so another table under its name proves nothing.
        let may_be_renamed = base.is_unpublished() && matches!(landing, Ok(Landing::Lost(_) | Landing::Unknown(..)));
        self.is_in_doubt.set((landing.is_err() || may_be_renamed) && !written.is_empty());
        Ok((landing?, true))
    }

    async fn take_steps(&self, catalog: &dyn Catalog, steps: &[catalog::Step]) -> Result<(Landing, bool)> {
        let mut fault = None;
        for (done, step) in steps.iter().enumerate() {
            let written = Written::default();
            let attempt = catalog.take(step, &written).await;
            match settle(&self.lake, catalog, attempt, &written).await {
                Ok(Landing::Landed(own)) => fault = own.or(fault),
                Ok(other) => return Ok((other, done + 1 == steps.len())),
                Err(problem) if done == 0 => return Err(problem),
                Err(problem) => {
                    let (done, all) = (counted(done as u64, "step"), steps.len());
                    let remedy = format!(
                        "{} It stopped after {done} of {all}, and every table is whole. Make the same change again to finish it.",
                        problem.remedy
                    );
                    return Err(problem.remedy(remedy));
                }
            }
        }
        Ok((Landing::Landed(fault), true))
    }

    fn committed(&mut self, fault: Option<Problem>, races_lost: u32) -> Stage {
        let notes = [
            fault.map(|fault| {
                Block::Warning(format!(
                    "The reply was lost ({}), but the change was found in the catalog.",
                    fault.detail
                ))
            }),
            (races_lost > 0).then(|| {
                Block::Aside(format!(
                    "It was checked and tried again after {}.",
                    counted(races_lost.into(), "lost race")
                ))
            }),
        ];
        let told = match &self.edit {
            Some(edit) => edit.afterword.clone(),
            None => [&self.plan.afterword[..], &self.plan.blocks].concat(),
        };
        let blocks = notes.into_iter().flatten().chain(told).collect();
        self.tell(State::Committed, blocks)
    }

    fn unknown(&mut self, problem: Option<Problem>, trace: Trace, is_last: bool) -> Stage {
        let next = match &self.plan.work {
            Work::Steps(_) => "If it stays so, make the same change again: that finishes what was begun.",
            Work::Errand(_) => {
                "If it stays so, see in History that it is not there before you make it again, or both may take effect."
            }
            _ => "If it stays so, preview the change again: at most one of the two can take effect.",
        };
        let text = format!(
            "The change has not been found in the catalog, but it may still arrive. No file has been deleted. Look again in a moment. {next}"
        );
        self.pending = Some((trace, is_last));
        self.tell(State::Unknown, [Block::Warning(text)].into_iter().chain(problem.map(Block::Problem)).collect())
    }

    pub async fn look_again(&mut self) -> Result<Stage> {
        let (Some((trace, is_last)), Some(catalog), State::Unknown) =
            (self.pending.clone(), self.catalog.as_deref(), self.state)
        else {
            return Err(bad_input("no commit is in doubt").remedy("Preview a change."));
        };
        Ok(match look(&self.lake, catalog, &trace).await {
            Ok(Sight::Landed) if is_last => self.committed(None, 0),
            Ok(Sight::Landed) => self.tell(State::Failed, vec![Block::Warning("The step in doubt has landed, and the later ones were not begun. Make the same change again to finish it.".into())]),
            Ok(Sight::Never) if self.is_in_doubt.get() => {
                let remedy = "If the new table had landed first, it has been renamed or dropped. Its files are kept.";
                self.fail(Problem::new(Cause::Conflict, "another table has taken its name").remedy(remedy)).await
            }
            Ok(Sight::Never) => self.fail(Problem::new(Cause::Conflict, "another commit has taken its place, so it can no longer land")).await,
            sight => self.unknown(sight.err(), trace, is_last),
        })
    }

    pub async fn delete_files(&mut self, typed_name: &str, progress: Progress<'_>) -> Result<Stage> {
        if self.may_delete() && self.leftovers().is_none() {
            return Err(bad_input("there is no file to delete").remedy("The list is empty."));
        }
        let (Some(leftovers), Some(base)) = (self.leftovers().filter(|_| self.may_delete()), &self.base) else {
            return Err(crate::refused(
                "files are deleted only after their commit has certainly landed",
                "Commit the change first.",
            ));
        };
        Ok(match deletion::delete(self.setting(progress), base, leftovers, typed_name).await {
            Ok(report) => self.tell(State::Deleted, vec![Block::Text(report)]),
            Err(problem) => self.tell(self.state, vec![Block::Problem(problem)]),
        })
    }
}

fn left_to_an_engine(reason: &Problem) -> String {
    format!("The page does not make this change itself, as {}. {}", reason.detail, reason.remedy)
}
