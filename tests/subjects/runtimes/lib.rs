//! With LEAK set, its test forgets a box, by way of a generic method and a closure.
#![allow(dead_code, unexpected_cfgs)]
use std::hint::black_box;

struct Cache<T>(Option<T>);

impl<T> Cache<T> {
    fn planted(&self) {
        let block = black_box(Box::new([1u8; 33]));
        if std::env::var("LEAK").is_ok() {
            std::mem::forget(block);
        }
    }
}

fn apply<F: Fn()>(function: F) {
    function();
}

#[test]
fn fills() {
    #[cfg(more)]
    apply(|| ());
    apply(|| Cache::<u32>(None).planted());
}
