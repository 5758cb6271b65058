//! The SQL worker, which is downloaded for the first query.

use icesonde_sql::SqlWorker;
use icesonde_workers::port;

fn main() {
    let worker = SqlWorker::new(port::send);
    port::listen(move |message, payload| worker.handle_message(message, payload));
}
