//! Gathers a topic's sections as they are written, with the rows behind their grids.

use std::sync::Arc;

use icesonde_core::Problem;
use icesonde_protocol::diagnosis::{
    Block, CollectionOffer, RowNoun, Section, SmallTable, Stat, Statements,
};

use crate::grid::sheet::SheetRows;

/// The sections of one view. Each block goes into the section that was started last.
#[derive(Default)]
pub(crate) struct TopicReport {
    pub sections: Vec<Section>,
    /// The rows of each [`Block::Grid`], by its index. They stay in the worker.
    pub grids: Vec<Arc<dyn SheetRows>>,
}

impl TopicReport {
    /// Starts a section that is as wide as the view.
    pub(crate) fn section(&mut self, title: &str, caption: impl Into<String>) -> &mut Self {
        self.sections.push(Section {
            title: title.to_owned(),
            caption: caption.into(),
            is_half_width: false,
            blocks: Vec::new(),
        });
        self
    }

    /// Starts a section that shares a row with its neighbour.
    pub(crate) fn half_section(&mut self, title: &str, caption: impl Into<String>) -> &mut Self {
        self.section(title, caption);
        if let Some(last) = self.sections.last_mut() {
            last.is_half_width = true;
        }
        self
    }

    /// Adds a block to the last section. It is lost if none has been started.
    pub(crate) fn add(&mut self, block: Block) -> &mut Self {
        if let Some(last) = self.sections.last_mut() {
            last.blocks.push(block);
        }
        self
    }

    /// Adds a paragraph.
    pub(crate) fn text(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Block::Text(text.into()))
    }

    /// Adds a remark on a method or an assumption.
    pub(crate) fn aside(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Block::Aside(text.into()))
    }

    /// Adds a warning.
    pub(crate) fn warn(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Block::Warning(text.into()))
    }

    /// Adds a row of headline figures.
    pub(crate) fn stats(&mut self, stats: Vec<Stat>) -> &mut Self {
        self.add(Block::Stats(stats))
    }

    /// Adds a table that is sent whole.
    pub(crate) fn table(&mut self, table: SmallTable) -> &mut Self {
        self.add(Block::Table(table))
    }

    /// Adds an offer to read more, if there is one.
    pub(crate) fn offer(&mut self, offer: Option<CollectionOffer>) -> &mut Self {
        if let Some(offer) = offer {
            self.add(Block::Offer(offer));
        }
        self
    }

    /// Adds a grid, whose rows the page asks for later. `noun` says what one row is.
    pub(crate) fn grid(&mut self, noun: RowNoun, rows: Box<dyn SheetRows>) -> &mut Self {
        self.grids.push(rows.into());
        self.add(Block::Grid {
            index: self.grids.len() as u8 - 1,
            noun,
        })
    }

    /// Adds the statements or, with `None`, says that only the current snapshot has any.
    pub(crate) fn statements(&mut self, statements: Option<Statements>) -> &mut Self {
        match statements {
            Some(statements) => self.add(Block::Statements(statements)),
            None => self.text(
                "SQL is generated only for the current snapshot, because that is the snapshot it \
                 would change.",
            ),
        }
    }

    /// Ends the report with a problem. If there is no section yet, it starts one named `title`.
    pub(crate) fn fail(&mut self, title: &str, problem: Problem) {
        if self.sections.is_empty() {
            self.section(title, "");
        }
        self.add(Block::Problem(problem));
    }
}
