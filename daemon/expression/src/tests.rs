use serde_json::json;

use super::ExpressionError::*;
use super::*;

fn run(source: &str) -> Result<Value, ExpressionError> {
    let vars = json!({"n": 3, "word": "hunter2", "map": {"c": 1, "a": 2, "d": 3, "b": 4}, "big": "x".repeat(100_000)});
    Expression::compile(source)?.evaluate(&[("vars", &vars)])
}

#[test]
fn results_keep_their_types() {
    for (source, expected) in [
        ("vars.n + 1", json!(4)),
        ("[1.5, null, true, 2u, {'a': vars.word}]", json!([1.5, null, true, 2, {"a": "hunter2"}])),
        ("vars.?none.?deeper.orValue(vars.?map.a.orValue(0))", json!(2)),
        ("[vars.?none, vars[?'n'], has(vars.map.z), 'a' in vars.map]", json!([null, 3, false, true])),
        ("vars.?n.optMap(n, n * 2).value()", json!(6)),
        ("[optional.of(1).hasValue(), math.abs(-1), base64.encode(b'a')]", json!([true, 1, "YQ=="])),
        ("'a.b'.replace('.', '-').split('-').distinct().join('+')", json!("a+b")),
        ("[vars.word.matches('^\\\\w+2$'), matches('a', 'b')]", json!([true, false])),
        ("[1, 2, 3].filter(x, x > 1).map(x, x > 2, x * 2)", json!([6])),
        (
            "[[0, 1].exists(x, 1 / x == 1), [1, 2].exists_one(x, x == 2), [0, 1].all(x, 1 / x == 2)]",
            json!([true, true, false]),
        ),
    ] {
        assert_eq!(run(source), Ok(expected), "{source}");
    }
}

#[test]
fn a_map_is_walked_in_the_order_of_its_keys() {
    for _ in 0..10 {
        assert_eq!(run("vars.map.map(key, key).join()"), Ok(json!("abcd")));
    }
}

#[test]
fn errors_name_the_cause_and_quote_no_value() {
    assert_eq!(run("vars.none"), Err(NoSuchKey("none".into())));
    assert_eq!(run("other.a"), Err(Undefined("other".into())));
    assert!(matches!(run("1 +"), Err(Syntax(_))));
    assert!(matches!(run("1.0 / 0.0"), Err(NotJson(_))));
    for source in
        ["int(vars.word)", "vars.word + 1", "vars.word < 1", "duration(vars.word)", "[1][vars.word]"]
    {
        assert!(!run(source).unwrap_err().to_string().contains("hunter2"), "{source}");
    }
}

#[test]
fn no_depth_overflows_a_small_stack() {
    let shapes = |n: usize| {
        [
            format!("{}1{}", "[".repeat(n), "]".repeat(n)),
            format!("{}1{}", "int(".repeat(n), ")".repeat(n)),
            format!("1{}", "+1".repeat(n)),
            format!("'a'{}", ".replace('a','a')".repeat(n.min(900))),
            format!("[1]{}", ".map(x,x)".repeat(n.min(1500))),
        ]
    };
    let test = move || {
        for source in [1, 2, 3, 4, 5, 10, 120].into_iter().flat_map(shapes) {
            assert!(run(&source).is_ok(), "{source}");
        }
        for source in [130, 3000].into_iter().flat_map(shapes) {
            assert_eq!(run(&source), Err(TooDeep), "{source}");
        }
        assert_eq!(run(&"1+".repeat(9000)), Err(TooLong));
    };
    thread::scope(|scope| {
        drop(thread::Builder::new().stack_size(1 << 20).spawn_scoped(scope, test).unwrap())
    });
}

#[test]
fn runaway_work_is_refused() {
    for source in [
        &format!("['aaaaaaaaaa']{}", ".map(x, x + x)".repeat(50)),
        &format!("[vars.big]{}", ".map(x, [x, x])".repeat(50)),
        "lists.range(999).exists(a, lists.range(999).exists(b, vars.big == '')) || true",
        "vars.big.replace('x', vars.big)",
        "vars.big.split('').join(vars.big)",
        "lists.range(5000).distinct()",
    ] {
        assert_eq!(run(source), Err(TooCostly), "{source}");
    }
    assert_eq!(run("lists.range(5000).map(x, x + vars.n).size()"), Ok(json!(5000)));
}

#[test]
fn what_an_expression_reads_is_known_without_running_it() {
    let expression =
        Expression::compile("has(vars.a.b) ? vars.?c['d'] : vars.e[cluster.name].size()").unwrap();
    let reads: Vec<_> = expression.reads().iter().map(|path| path.join(".")).collect();
    assert_eq!(reads, ["cluster.name", "vars.a.b", "vars.c.d", "vars.e"]);
}

// The rest of Kubernetes' libraries is compared with a real API server, in the policy crate's tests.
#[test]
fn lists_sort_by_a_key_and_an_unused_fallback_is_not_evaluated() {
    assert_eq!(run("['ccc', 'a', 'bb'].sortBy(s, size(s))"), Ok(json!(["a", "bb", "ccc"])));
    assert_eq!(run("vars.?n.orValue(vars.none)"), Ok(json!(3)));
    assert_eq!(run("vars.map.transformList(key, n, key + string(n)).join()"), Ok(json!("a2b4c1d3")));
}

#[test]
fn the_libraries_are_bounded_and_quote_no_value() {
    for source in [
        "sets.equivalent(lists.range(5000), lists.range(5000))",
        "vars.big.findAll('x').size()",
        "lists.range(999).all(i, n, vars.big != '')",
    ] {
        assert_eq!(run(source), Err(TooCostly), "{source}");
    }
    for function in ["quantity", "ip", "cidr", "url", "semver", "cidr('::/0').containsIP"] {
        let error = run(&format!("{function}(vars.word)")).unwrap_err().to_string();
        assert!(error.ends_with("() does not accept this value"), "{error}");
    }
    assert!(matches!(run("quantity('1e2000000000')"), Err(Failed(_))));
    assert_eq!(run("quantity('1e-2000000000') == quantity('1n')"), Ok(json!(true)));
}

#[test]
fn a_name_that_fits_is_only_joined_and_any_other_gets_a_hash_that_never_changes() {
    assert_eq!(run("objectName(['eu', '', 'antrea.example.com', 2])"), Ok(json!("eu-antrea.example.com-2")));
    assert_eq!(run("objectName(['production', 'antrea', 'package'], 20)"), Ok(json!("productio-f755eaa714")));
    assert_eq!(run("objectName(['EU_west', 'a.b'], 63)"), Ok(json!("eu-west-a-b-ab45796f1a")));
    for source in
        ["objectName([''])", "objectName([true])", "objectName(['a'], 11)", "objectName(['a'], 254)"]
    {
        assert!(run(source).unwrap_err().to_string().contains("objectName()"), "{source}");
    }
}

#[test]
fn every_name_is_valid_and_different_parts_give_different_names() {
    let valid =
        regex::Regex::new("^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$").unwrap();
    let (expression, long) = (Expression::compile("objectName([text], limit)").unwrap(), "x".repeat(241));
    let pieces = ["a", "A", "-", ".", "é", "0123456789", &long];
    for limit in [12, 63, 253] {
        let mut names = std::collections::HashSet::new();
        for number in 0..pieces.len().pow(3) {
            let text: String =
                (0..3).map(|place| pieces[number / pieces.len().pow(place) % pieces.len()]).collect();
            let name = expression.evaluate(&[("text", &json!(text)), ("limit", &json!(limit))]).unwrap();
            let name = name.as_str().unwrap().to_owned();
            assert!(name.len() <= limit && valid.is_match(&name), "{name}");
            assert!(names.insert(name), "{text}");
        }
    }
}
