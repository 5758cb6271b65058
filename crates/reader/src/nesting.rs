//! The readers of Parquet and ORC recurse, so a depth is checked before they see it.

use icesonde_core::{Cause, Problem, Result};

pub(crate) const MAX_LEVELS: usize = 100;

/// Both formats list a schema's types depth first. `children` is how many each has.
pub(crate) fn check(children: &[usize]) -> Result<()> {
    // For each level, how many types are still to come in it.
    let mut open = Vec::<usize>::new();
    for (place, count) in children.iter().enumerate() {
        while open.pop_if(|left| *left == 0).is_some() {}
        open.last_mut().into_iter().for_each(|left| *left -= 1);
        open.push(*count);
        if *count >= children.len() - place {
            return Err(Problem::new(
                Cause::Corrupt,
                "its schema claims more fields than it has",
            ));
        } else if open.len() > MAX_LEVELS {
            return Err(Problem::new(
                Cause::TooLarge,
                format!("its schema is nested past the limit of {MAX_LEVELS} levels"),
            ));
        }
    }
    Ok(())
}
