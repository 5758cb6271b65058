//! Checks a schema's depth before the readers of Parquet and ORC, which recurse, see it.

use icesonde_core::{Cause, Problem, Result};

/// The deepest that a file's schema or a variant's value may be nested.
pub(crate) const MAX_LEVELS: usize = 100;

/// Refuses a schema that is too deep, or in which a type has more children than there are types
/// after it. `child_counts` has a number for each type, depth first, as both formats list them.
pub(crate) fn check_depth(child_counts: &[usize]) -> Result<()> {
    // For each open level, this counts the types that are still to come in it.
    let mut open_levels = Vec::<usize>::new();
    for (index, child_count) in child_counts.iter().enumerate() {
        while open_levels.last() == Some(&0) {
            open_levels.pop();
        }
        if let Some(remaining) = open_levels.last_mut() {
            *remaining -= 1;
        }
        open_levels.push(*child_count);

        if *child_count >= child_counts.len() - index {
            let detail = "the file's schema claims more fields than it has";
            return Err(Problem::new(Cause::Corrupt, detail));
        }
        if open_levels.len() > MAX_LEVELS {
            let detail =
                format!("the file's schema is nested past the limit of {MAX_LEVELS} levels");
            return Err(Problem::new(Cause::TooLarge, detail));
        }
    }
    Ok(())
}
