//! How replies and cancellations reach the calls that wait for them.

use futures::FutureExt;
use icesonde_core::Problem;
use icesonde_protocol::calls::PendingCalls;

#[test]
fn each_reply_ends_only_its_own_call() {
    let calls = PendingCalls::<&str>::default();
    let (first_id, first) = calls.open(());
    let (second_id, second) = calls.open(());
    let mut first = Box::pin(first);

    calls.deliver(calls.new_id(), "for no call");
    calls.deliver(second_id, "second");
    assert_eq!(second.now_or_never(), Some(Ok("second")));
    assert_eq!(first.as_mut().now_or_never(), None);

    calls.deliver(first_id, "first");
    calls.deliver(first_id, "repeated");
    assert_eq!(first.now_or_never(), Some(Ok("first")));
    assert!(!calls.cancel(first_id));
}

#[test]
fn a_cancelled_call_fails_and_ignores_a_late_reply() {
    let calls = PendingCalls::<&str>::default();
    let (id, reply) = calls.open(());

    assert!(calls.cancel(id));
    assert!(!calls.cancel(id));
    calls.deliver(id, "late");
    assert_eq!(reply.now_or_never(), Some(Err(Problem::cancelled())));
}

#[test]
fn a_context_is_kept_until_its_call_ends() {
    let calls = PendingCalls::<(), &str>::default();
    let (engine_id, engine_reply) = calls.open("engine");
    let (scanner_id, _scanner_reply) = calls.open("scanner");
    drop(engine_reply);
    assert_eq!(calls.context(engine_id), Some("engine"));
    assert_eq!(calls.ids_where(|worker| *worker == "scanner"), [scanner_id]);

    calls.deliver(engine_id, ());
    assert_eq!(calls.context(engine_id), None);
    assert_eq!(calls.ids_where(|_| true), [scanner_id]);
}
