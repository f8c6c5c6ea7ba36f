//! The names of mathematical signs, for formulas in LaTeX and for plain text alike.

/// A sign's commands in LaTeX, its characters, and its words.
const SIGNS: &[(&str, &str, &str)] = &[
    ("times cdot ast", "×⋅∙∗", "times"),
    ("div", "÷", "divided by"),
    ("pm", "±", "plus or minus"),
    ("mp", "∓", "minus or plus"),
    ("le leq leqslant", "≤⩽≦", "less than or equal to"),
    ("ge geq geqslant", "≥⩾≧", "greater than or equal to"),
    ("lt", "", "less than"),
    ("gt", "", "greater than"),
    ("ll", "≪", "much less than"),
    ("gg", "≫", "much greater than"),
    ("ne neq", "≠", "does not equal"),
    ("approx simeq", "≈≃", "approximately"),
    ("equiv", "≡", "is equivalent to"),
    ("cong", "≅", "is congruent to"),
    ("sim", "∼", "is similar to"),
    ("propto", "∝", "is proportional to"),
    ("to rightarrow longrightarrow mapsto", "→", "to"),
    ("Rightarrow Longrightarrow implies", "⇒⟹", "implies"),
    ("Leftrightarrow Longleftrightarrow iff", "⇔⟺", "if and only if"),
    ("infty", "∞", "infinity"),
    ("partial", "∂", "partial"),
    ("nabla", "∇", "del"),
    ("in", "∈", "in"),
    ("notin", "∉", "not in"),
    ("subset subseteq", "⊂⊆", "is a subset of"),
    ("supset supseteq", "⊃⊇", "is a superset of"),
    ("cup", "∪", "union"),
    ("cap", "∩", "intersection"),
    ("setminus", "∖", "without"),
    ("emptyset varnothing", "∅", "the empty set"),
    ("forall", "∀", "for all"),
    ("exists", "∃", "there exists"),
    ("neg lnot not", "", "not"),
    ("land wedge", "∧", "and"),
    ("lor vee", "∨", "or"),
    ("therefore", "∴", "therefore"),
    ("because", "∵", "because"),
    ("angle", "∠", "angle"),
    ("triangle", "", "triangle"),
    ("perp", "⊥", "is perpendicular to"),
    ("parallel", "∥", "is parallel to"),
    ("mid", "∣", "given"),
    ("circ", "∘", "composed with"),
    ("degree", "", "degrees"),
    ("prime", "", "prime"),
    ("mod bmod pmod", "", "mod"),
    ("ldots cdots dots dotsc dotsb vdots", "⋯", "and so on"),
    ("hbar", "ℏ", "h bar"),
    ("ell", "ℓ", "L"),
    ("", "√", "the square root of"),
    ("", "∛", "the cube root of"),
    ("", "∑", "the sum of"),
    ("", "∏", "the product of"),
    ("", "∫", "the integral of"),
];
/// In the order of Unicode's small letters from α, where the final sigma has a place of its own.
const GREEK: [&str; 25] = [
    "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu", "nu", "xi",
    "omicron", "pi", "rho", "sigma", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega",
];
pub const FUNCTIONS: [(&str, &str); 20] = [
    ("sin", "sine"),
    ("cos", "cosine"),
    ("tan", "tangent"),
    ("cot", "cotangent"),
    ("sec", "secant"),
    ("csc", "cosecant"),
    ("arcsin", "arc sine"),
    ("arccos", "arc cosine"),
    ("arctan", "arc tangent"),
    ("sinh", "hyperbolic sine"),
    ("cosh", "hyperbolic cosine"),
    ("tanh", "hyperbolic tangent"),
    ("log", "log"),
    ("ln", "natural log"),
    ("exp", "exp"),
    ("min", "min"),
    ("max", "max"),
    ("det", "the determinant"),
    ("gcd", "G C D"),
    ("lcm", "L C M"),
];

/// The words for a sign or a Greek letter, by its command.
pub fn command(name: &str) -> Option<&'static str> {
    let letter = GREEK.iter().copied().find(|letter| letter.eq_ignore_ascii_case(name.trim_start_matches("var")));
    let is_named = |(names, ..): &&(&str, &str, &str)| names.split_ascii_whitespace().any(|known| known == name);
    letter.or_else(|| SIGNS.iter().find(is_named).map(|&(.., words)| words))
}

pub fn sign(character: char) -> Option<&'static str> {
    SIGNS.iter().find(|(_, characters, _)| characters.contains(character)).map(|&(.., words)| words)
}

pub fn greek_letter(letter: char) -> Option<&'static str> {
    let small = match letter {
        '∆' => 'δ',
        'µ' => 'μ',
        'ϕ' => 'φ',
        'ϵ' => 'ε',
        _ => letter.to_lowercase().next()?,
    };
    GREEK.get((small as usize).checked_sub('α' as usize)?).copied()
}

/// What is said after the base, for an exponent in words.
pub fn power(exponent: &str) -> String {
    match exponent {
        "two" => "squared".into(),
        "three" => "cubed".into(),
        _ => format!("to the power of {exponent}"),
    }
}
