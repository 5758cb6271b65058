//! What an action would do, as the user is shown it.

use std::rc::Rc;

use icesonde_core::Problem;
use icesonde_insight::maintenance::{Judged, UnneededFile};
use icesonde_protocol::SnapshotId;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, SmallTable, Stat, Statements};
use icesonde_protocol::units::count;

use crate::catalog::Step;
use crate::tasks::{Errand, Task};
use crate::update::Update;

const ROWS_SHOWN: usize = 200;

#[derive(Default)]
pub(crate) struct Plan {
    pub title: String,
    /// With `unshown`, this is what the user agrees to. Neither may hold what an unrelated commit changes.
    pub blocks: Vec<Block>,
    pub unshown: Vec<String>,
    /// Warnings that head the preview, and that an unrelated commit may change.
    pub remarks: Vec<Block>,
    /// If the plan changes, the commit fails with this. Otherwise the user is asked again.
    pub if_changed: Option<Problem>,
    pub work: Work,
    /// Why it is left to an engine.
    pub refusal: Option<Problem>,
    pub statements: Option<Statements>,
    /// For once it has landed.
    pub afterword: Vec<Block>,
    pub new_name: Option<Vec<String>>,
    pub leftovers: Option<Leftovers>,
}

#[derive(Default)]
pub(crate) enum Work {
    #[default]
    Nothing,
    Update(Vec<Update>),
    RemoveFiles(Vec<Judged>),
    Steps(Vec<Step>),
    Errand(Errand),
}

/// Files that nothing needs once the work is done.
pub(crate) struct Leftovers {
    pub files: Vec<UnneededFile>,
    pub origin: Origin,
    /// Why they cannot be deleted, if that is known already.
    pub refusal: Option<Problem>,
}

pub(crate) enum Origin {
    Expiry(Vec<SnapshotId>),
    Orphans,
}

impl Plan {
    pub fn new(title: impl Into<String>, work: Work) -> Self {
        Self { title: title.into(), work, ..Self::default() }
    }

    pub fn updating(title: impl Into<String>, updates: Vec<Update>) -> Self {
        Self::new(title, Work::Update(updates))
    }

    pub fn doing(title: impl Into<String>, task: impl Task + 'static) -> Self {
        Self::new(title, Work::Errand(Errand { task: Rc::new(task), new_table: None }))
    }

    pub fn nothing(title: impl Into<String>, why: impl Into<String>) -> Self {
        Self::new(title, Work::Nothing).text(why)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (&self.title, &self.blocks, &self.unshown) == (&other.title, &other.blocks, &other.unshown)
    }

    pub fn with(mut self, blocks: impl IntoIterator<Item = Block>) -> Self {
        self.blocks.extend(blocks);
        self
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        self.with([Block::Text(text.into())])
    }

    pub fn aside(self, text: impl Into<String>) -> Self {
        self.with([Block::Aside(text.into())])
    }

    pub fn warn_if(self, holds: bool, text: impl Into<String>) -> Self {
        self.with(holds.then(|| Block::Warning(text.into())))
    }

    pub fn remark(mut self, text: Option<impl Into<String>>) -> Self {
        self.remarks.extend(text.map(|text| Block::Warning(text.into())));
        self
    }

    /// Each is a label, a value and a note.
    pub fn stats<const N: usize>(self, stats: [(&str, String, String); N]) -> Self {
        self.with([Block::Stats(
            stats.map(|(label, value, note)| Stat { label: label.to_owned(), value, note }).into(),
        )])
    }

    pub fn table<const N: usize>(self, titles: [&str; N], rows: impl IntoIterator<Item = [Cell; N]>) -> Self {
        let mut rows = rows.into_iter();
        let table = SmallTable {
            titles: titles.map(str::to_owned).into(),
            rows: rows.by_ref().take(ROWS_SHOWN).map(Vec::from).collect(),
        };
        let rest = Some(rows.count() as u64)
            .filter(|rest| *rest > 0)
            .map(|rest| Block::Aside(format!("And {} more.", count(rest))));
        self.with((!table.rows.is_empty()).then_some(Block::Table(table)).into_iter().chain(rest))
    }

    pub fn has_statement(&self) -> bool {
        self.statements.iter().flat_map(|all| &all.advice).any(|advice| !advice.sql.is_empty())
    }

    pub fn or_run(self, statements: impl Into<Option<Statements>>) -> Self {
        Self { statements: statements.into().map(|all| Statements { draft: None, ..all }), ..self }
    }
}

pub(crate) fn code(text: impl ToString) -> Cell {
    Cell::Code(text.to_string())
}
