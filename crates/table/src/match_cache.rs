//! Which entries the last filter kept, as every view asks for the same ones.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::selection::FilterText;

/// Whether each entry of a manifest might hold a match, or `None` if none can.
pub(crate) type EntryMask = Option<Arc<[bool]>>;

/// The masks of the manifests that were last in scope.
#[derive(Default)]
pub(crate) struct MatchCache {
    /// The filter that the masks were made with.
    filter: Option<FilterText>,
    /// The mask of each manifest, by its recorded path.
    pub masks: HashMap<String, EntryMask>,
}

impl MatchCache {
    /// Empties the cache for `filter`, and returns the old masks if that same filter made them.
    pub(crate) fn restart(&mut self, filter: Option<FilterText>) -> HashMap<String, EntryMask> {
        let masks = std::mem::take(&mut self.masks);
        if self.filter == filter {
            return masks;
        }
        self.filter = filter;
        HashMap::new()
    }
}
