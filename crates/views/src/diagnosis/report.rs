//! A topic's sections, as they are written, with the rows behind their grids.

use std::sync::Arc;

use icesonde_core::Problem;
use icesonde_protocol::diagnosis::{Block, CollectionOffer, Noun, Section, Stat, Statements};

use crate::grid::sheet::SheetRows;

#[derive(Default)]
pub(crate) struct TopicReport {
    pub sections: Vec<Section>,
    pub grids: Vec<Arc<dyn SheetRows>>,
}

impl TopicReport {
    pub(crate) fn section(&mut self, title: &str, caption: impl Into<String>) -> &mut Self {
        self.sections.push(Section {
            title: title.to_owned(),
            caption: caption.into(),
            is_half: false,
            blocks: Vec::new(),
        });
        self
    }

    pub(crate) fn half_section(&mut self, title: &str, caption: impl Into<String>) -> &mut Self {
        self.section(title, caption)
            .sections
            .last_mut()
            .into_iter()
            .for_each(|last| last.is_half = true);
        self
    }

    /// To the last section.
    pub(crate) fn add(&mut self, block: Block) -> &mut Self {
        if let Some(last) = self.sections.last_mut() {
            last.blocks.push(block);
        }
        self
    }

    pub(crate) fn text(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Block::Text(text.into()))
    }

    pub(crate) fn aside(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Block::Aside(text.into()))
    }

    pub(crate) fn warn(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Block::Warning(text.into()))
    }

    /// Each is a label, a value and a note.
    pub(crate) fn stats<const N: usize>(
        &mut self,
        stats: [(&str, String, String); N],
    ) -> &mut Self {
        self.add(Block::Stats(
            stats
                .map(|(label, value, note)| Stat {
                    label: label.to_owned(),
                    value,
                    note,
                })
                .into(),
        ))
    }

    pub(crate) fn offer(&mut self, offer: Option<CollectionOffer>) -> &mut Self {
        offer
            .into_iter()
            .fold(self, |report, offer| report.add(Block::Offer(offer)))
    }

    pub(crate) fn grid(&mut self, noun: Noun, rows: Box<dyn SheetRows>) -> &mut Self {
        self.grids.push(rows.into());
        self.add(Block::Grid {
            index: self.grids.len() as u8 - 1,
            noun,
        })
    }

    pub(crate) fn statements(&mut self, statements: Option<Statements>) -> &mut Self {
        match statements {
            Some(statements) => self.add(Block::Statements(statements)),
            None => {
                self.aside("Statements are given only for the current snapshot, as that is what they would change.")
            }
        }
    }

    pub(crate) fn fail(&mut self, title: &str, problem: Problem) {
        if self.sections.is_empty() {
            self.section(title, "");
        }
        self.add(Block::Problem(problem));
    }
}
