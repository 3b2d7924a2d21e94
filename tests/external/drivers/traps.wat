;; A rule module that traps in a way of its own for each of four lengths of a tool's name.
(module
  (memory (export "memory") 64)
  (global $next (mut i32) (i32.const 8192))

  (func (export "cabi_realloc") (param i32 i32 i32) (param $size i32) (result i32)
    (global.get $next)
    (global.set $next (i32.and (i32.add (i32.add (global.get $next) (local.get $size)) (i32.const 15)) (i32.const -8))))

  (func $deep (call $deep) (call $deep))

  (func (export "judge") (param $call i32) (result i32)
    (local $length i32)
    (local.set $length (i32.load offset=12 (local.get $call)))
    (if (i32.eq (local.get $length) (i32.const 101)) (then unreachable))
    (if (i32.eq (local.get $length) (i32.const 102)) (then (i32.store (i32.const 0x7000_0000) (i32.const 1))))
    (if (i32.eq (local.get $length) (i32.const 103)) (then (call $deep)))
    (if (i32.eq (local.get $length) (i32.const 104)) (then (loop $again (br $again))))
    (i32.const 0)))
