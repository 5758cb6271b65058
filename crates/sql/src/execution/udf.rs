//! Gives our scalar functions the names and signatures that DataFusion asks for.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use datafusion::logical_expr::{Expr, ScalarUDFImpl, Signature, Volatility};

/// Names a call by its function's name and a hash of the whole call.
///
/// DataFusion takes two expressions of one name for the same. Its own names spell a call out, which
/// takes time cubic in the call's depth, and would not tell two casts apart.
pub(crate) fn distinct_name(function: &(impl ScalarUDFImpl + Hash), arguments: &[Expr]) -> String {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((function, arguments));
    format!("{}#{hash:x}", function.name())
}

/// Returns a signature for `count` arguments of any type, as the planner has checked their types.
pub(crate) fn any_arguments(count: usize, volatility: Volatility) -> Signature {
    if count == 0 {
        Signature::nullary(volatility)
    } else {
        Signature::any(count, volatility)
    }
}
