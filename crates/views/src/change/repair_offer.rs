//! Offers the two ways to mend a damaged snapshot: a repair, and a rollback to a whole one.

use icesonde_core::SnapshotId;
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::damage::history::{FlawedPaths, WholeSnapshot};
use icesonde_protocol::cell::{Cell, CellLink, Fact};
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::Statements;
use icesonde_table::history::current_ancestors;
use icesonde_table::table::Table;

use crate::cells::TableCells;
use crate::facts::facts;
use crate::statements::cleanup;
use crate::statements::writer::note_only;

const MOVED: &str = "The table is read from a different location than it was written to, so the \
                     damage may be only in this copy. To repair the table, open it at its original \
                     location.";

/// Fills in the form that rolls back to this whole snapshot.
pub(crate) fn roll_back_draft(to: SnapshotId) -> Draft {
    Draft::new("roll-back-to-whole", [("to", to.to_string())])
}

/// Counts the commits of `main` that follow one of its snapshots.
pub(crate) fn commits_after(table: &Table, id: SnapshotId) -> u64 {
    let later = current_ancestors(&table.metadata).take_while(|later| later.snapshot_id != id);
    later.count() as u64
}

/// Gives the engines' rollback to a whole snapshot, with `lead` before each note.
pub(crate) fn roll_back_statements(
    context: &SnapshotContext,
    to: SnapshotId,
    lead: &str,
) -> Statements {
    let mut statements = cleanup::roll_back(context, to).with_draft(roll_back_draft(to));
    for statement in &mut statements.by_engine {
        let rollback = if statement.sql.is_empty() {
            String::new()
        } else {
            format!("This rolls back to snapshot {to}, the newest intact snapshot. ")
        };
        statement.note = format!("{lead} {rollback}{}", statement.note)
            .trim()
            .to_owned();
    }
    statements
}

/// What a finding of damage offers.
pub(crate) struct RepairOffer<'a> {
    context: &'a SnapshotContext<'a>,
    /// The repair's form, or `None` if no new snapshot can mend the damage.
    repair: Option<Draft>,
    /// The snapshot to roll back to, or `None` if that is no way to mend this damage.
    whole: Option<WholeSnapshot>,
}

impl<'a> RepairOffer<'a> {
    /// Offers only a repair.
    pub(crate) fn repair(context: &'a CheckContext) -> Self {
        // The repair then finds all that the checks have, however many files there are.
        let has_read_footers = !context.snapshot.collected.footers.is_empty();
        let draft = if has_read_footers {
            Draft::new("repair", [("footers", "all".to_owned())])
        } else {
            Draft::new("repair", [])
        };
        Self {
            context: context.snapshot,
            repair: Some(draft),
            whole: None,
        }
    }

    /// Offers a rollback and, unless some damage of the snapshot rules that out, a repair.
    pub(crate) fn repair_or_rollback(context: &'a CheckContext) -> Self {
        let flaws = context.flaws();
        let offer = Self::repair(context);
        Self {
            repair: offer.repair.filter(|_| !flaws.needs_rollback),
            whole: Some(WholeSnapshot::find(
                context.snapshot,
                &FlawedPaths::from_flaws(flaws),
            )),
            ..offer
        }
    }

    /// Takes the repair out of the offer.
    pub(crate) fn without_repair(self) -> Self {
        Self {
            repair: None,
            ..self
        }
    }

    /// Names the newest whole snapshot, and links to each action. Only the current snapshot of a
    /// table that has not been moved has any.
    pub(crate) fn facts(&self) -> Vec<Fact> {
        let context = self.context;
        if !context.is_current() || context.table.is_moved {
            return Vec::new();
        }
        let link = |text: &str, draft| Cell::Link(text.to_owned(), CellLink::Action(draft));
        let mut pairs = Vec::new();
        let mut rollback = Cell::Missing;
        match self.whole {
            Some(WholeSnapshot::Found(id)) => {
                let label = match context.collected.listing {
                    Some(Ok(_)) => "Newest intact snapshot",
                    _ => "Newest snapshot with no known damage",
                };
                pairs.push((label, context.table.snapshot_cell(Some(id))));
                pairs.push((
                    "Commits since",
                    Cell::Count(commits_after(context.table, id)),
                ));
                rollback = link("Roll back to this snapshot…", roll_back_draft(id));
            }
            Some(WholeSnapshot::None) => pairs.push(("Newest intact snapshot", Cell::text("none"))),
            Some(WholeSnapshot::Unknown) => {
                pairs.push(("Newest intact snapshot", Cell::text("not known yet")));
                rollback = link(
                    "Find an intact snapshot and roll back…",
                    Draft::new("roll-back-to-whole", []),
                );
            }
            None => {}
        }
        let repair = self
            .repair
            .clone()
            .map(|draft| link("Repair the table…", draft));
        pairs.push(("Rollback", rollback));
        pairs.push(("Repair", repair.unwrap_or(Cell::Missing)));
        facts(pairs)
    }

    /// Gives the rollback's statements if there is a whole snapshot, and otherwise only `advice`.
    pub(crate) fn statements(&self, advice: &str) -> Option<Statements> {
        let context = self.context;
        if context.table.is_moved {
            return note_only(context, MOVED);
        }
        let why_no_rollback = match self.whole {
            Some(WholeSnapshot::Found(id)) => {
                return context
                    .is_current()
                    .then(|| roll_back_statements(context, id, advice));
            }
            Some(WholeSnapshot::None) => {
                " No earlier snapshot is intact, so a rollback would not help."
            }
            Some(WholeSnapshot::Unknown) => {
                " To find a snapshot to roll back to, read the table's history and list the files \
                 in its location."
            }
            None => "",
        };
        Some(Statements {
            draft: self.repair.clone(),
            ..note_only(context, &format!("{advice}{why_no_rollback}"))?
        })
    }
}
