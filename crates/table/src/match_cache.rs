//! Which entries the last filter kept, as every view asks for the same ones.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::selection::FilterText;

/// Whether each entry might hold a match. `None` if none can.
pub type EntryMask = Option<Arc<[bool]>>;

/// The masks of the manifests that were last in scope, by path, as every view asks for the same ones.
#[derive(Default)]
pub struct MatchCache(pub Option<FilterText>, pub HashMap<String, EntryMask>);
