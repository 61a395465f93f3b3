#!/bin/sh
# A Rust program runs threads, unwinds a panic, and forgets one vector.
set -eu
cat >main.rs <<END
use std::{collections::HashMap, mem, panic, thread};

#[inline(never)]
fn forget_vector(length: usize) {
    let vector = vec![7u8; length];
    println!("{}", String::from_utf8_lossy(&vector).len());
    mem::forget(vector);
}

fn main() {
    let count = |step: u32| (0..20000).map(|i| ((i * step % 977).to_string(), i)).collect::<HashMap<_, _>>().len();
    let workers: Vec<_> = (1..5).map(|step| thread::spawn(move || count(step))).collect();
    forget_vector(1000);
    for worker in workers {
        println!("{}", worker.join().unwrap());
    }
    println!("{}", panic::catch_unwind(|| panic!("on purpose")).is_err());
}
END
rustc -g -C opt-level=1 main.rs
./checked ./main
