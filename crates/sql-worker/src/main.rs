//! The SQL worker, which is downloaded for the first query.

use icesonde_port as port;
use icesonde_sql::Worker;

fn main() {
    let worker = Worker::new(port::send);
    port::listen(move |message, payload| worker.hear(message, payload));
}
