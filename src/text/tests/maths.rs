//! Arithmetic, algebra and LaTeX. The readings are model-labelled.

use super::{check, check_phrases, check_with, other_language};

#[test]
fn a_dash_between_numbers_subtracts_where_there_is_a_calculation() {
    check(&[
        ("What is 10 - 4?", "What is ten minus four?"),
        ("What's 4 - 10?", "What's four minus ten?"),
        ("what is 17-9?", "what is seventeen minus nine?"),
        ("Calculate 5 - 8.", "Calculate five minus eight."),
        (
            "Profit is $900 − $250 = $650.",
            "Profit is nine hundred dollars minus two hundred fifty dollars equals six hundred fifty dollars.",
        ),
        ("She has $20-$5=$15.", "She has twenty dollars minus five dollars equals fifteen dollars."),
        ("So 16 - 3 - 4 = 9 eggs.", "So sixteen minus three minus four equals nine eggs."),
        ("So 100-50-30-15=5.", "So one hundred minus fifty minus thirty minus fifteen equals five."),
        ("It leaves 7 – 2 = 5.", "It leaves seven minus two equals five."),
        ("So 16 - 3 = <<16-3=13>>13 left.", "So sixteen minus three equals thirteen left."),
        ("Left = 3 - 7", "Left equals three minus seven."),
        ("We get 2.5 - 7.5 = -5.", "We get two point five minus seven point five equals minus five."),
        ("He keeps 50 - 20 of them.", "He keeps fifty minus twenty of them."),
        ("And 3 - 9 is -6.", "And three minus nine is minus six."),
        ("So 12 eggs - 3 eggs = 9 eggs.", "So twelve eggs minus three eggs equals nine eggs."),
        ("So 5 kg - 2 kg = 3 kg.", "So five kilograms minus two kilograms equals three kilograms."),
        ("So 100% - 35% = 65%.", "So one hundred percent minus thirty-five percent equals sixty-five percent."),
        ("Profit = Revenue - Cost", "Profit equals Revenue minus Cost."),
        ("So total - used = left.", "So total minus used equals left."),
        ("So (8 - 3) - (2 - 1) = 4.", "So (eight minus three) minus (two minus one) equals four."),
        ("So 5 - (-3) = 8.", "So five minus (minus three) equals eight."),
        ("So 5 - -3 = 8.", "So five minus minus three equals eight."),
        ("So 2024 - 1990 = 34.", "So twenty twenty-four minus nineteen ninety equals thirty-four."),
        (
            "So 1542 - 1200 = 342.",
            "So one thousand five hundred forty-two minus one thousand two hundred equals three hundred forty-two.",
        ),
        ("So 1 - 1/3 = 2/3.", "So one minus one third equals two thirds."),
        (
            "So 555-1234 = -679.",
            "So five hundred fifty-five minus one thousand two hundred thirty-four equals minus six hundred seventy-nine.",
        ),
    ]);
}

#[test]
fn a_range_a_score_and_a_dash_are_no_subtraction() {
    check(&[
        ("Read pages 10 - 14.", "Read pages ten to fourteen."),
        ("It takes 3 - 5 days.", "It takes three to five days."),
        ("They won 3 - 1.", "They won three to one."),
        ("The score was 21-14.", "The score was twenty-one to fourteen."),
        ("Leeds 2 - 0 Hull", "Leeds two to zero Hull."),
        ("Open 9 - 5, Mon - Fri.", "Open nine to five, Monday to Friday."),
        ("Open 9:00 - 5:00.", "Open nine o'clock to five o'clock."),
        ("In 1990 - 95 it grew.", "In nineteen ninety to ninety-five it grew."),
        ("If x = 5, see pages 10-14.", "If x equals five, see pages ten to fourteen."),
        ("It is 10-15% higher.", "It is ten to fifteen percent higher."),
        ("Plan B - a good one.", "Plan B - a good one."),
        ("Vitamin C - 500 mg", "Vitamin C - five hundred milligrams."),
        ("Step 1 - open it.", "Step one - open it."),
        ("So x = 5 - that is all.", "So x equals five - that is all."),
        ("An x-ray of the x-y plane.", "An x-ray of the x-y plane."),
    ]);
}

#[test]
fn algebra_keeps_its_variables_and_its_signs() {
    check(&[
        ("Solve 3x - 2 = 10.", "Solve three x minus two equals ten."),
        ("Then y = -x and n - 1 is even.", "Then y equals minus x and n minus one is even."),
        ("So 2x-3=7.", "So two x minus three equals seven."),
        ("So x = 4y - 2z.", "So x equals four y minus two z."),
        ("Take n-1 of them.", "Take n minus one of them."),
        ("So x² - 5x + 6 = 0.", "So x squared minus five x plus six equals zero."),
        ("So a - b = c.", "So A minus b equals c."),
        ("So b - a is odd.", "So b minus A is odd."),
        ("So 2a + 3b = -c.", "So two A plus three b equals minus c."),
        ("The derivative is 2x.", "The derivative is two x."),
        ("So 10 - x = 4.", "So ten minus x equals four."),
        ("So 2(x - 1) = 6.", "So two times (x minus one) equals six."),
        ("So (x+1)(x-1) = 0.", "So (x plus one) times (x minus one) equals zero."),
        ("Let f(x) = -2x.", "Let f of (x) equals minus two x."),
        ("So x/2 < 3.", "So x over two less than three."),
        ("So |x - 1| = 2.", "So the absolute value of x minus one equals two."),
        ("It is 2k + 1.", "It is two k plus one."),
        ("It runs 3x faster.", "It runs three times faster."),
        ("Sales grew 10x.", "Sales grew ten times."),
        ("So A = πr².", "So A equals pi r squared."),
        ("So sin(θ) ≤ 1.", "So sine of (theta) less than or equal to one."),
        ("So 5! = 120.", "So five factorial equals one hundred twenty."),
        ("I am 5! Is that old?", "I am five!|Is that old?"),
        ("A 401(k) plan.", "A four oh one k plan."),
    ]);
}

#[test]
fn products_and_powers_keep_their_signs() {
    check(&[
        ("2**8 is 256", "Two to the power of eight is two hundred fifty-six."),
        ("So x**2 + y**3 = 2 ** n.", "So x squared plus y cubed equals two to the power of n."),
        ("4 boxes * $15, or (2 + 3) * 7", "Four boxes times fifteen dollars, or (two plus three) times seven."),
        (
            "So (2+3)*7 and a*b and 2*(1+1).",
            "So (two plus three) times seven and A times b and two times (one plus one).",
        ),
        ("Area = length * width", "Area equals length times width."),
        ("So 3 x 4 = 12.", "So three times four equals twelve."),
        ("So 6 cans x $2 = $12.", "So six cans times two dollars equals twelve dollars."),
        ("A 2x4 or 800 x 600.", "A two by four or eight hundred by six hundred."),
        (
            "So e^x and 2^(n+1) and 10^-3.",
            "So e to the power of x and two to the power of (n plus one) and ten to the power of minus three.",
        ),
        ("So 3·4 = √144.", "So three times four equals the square root of one hundred forty-four."),
        ("It is **2**, or **2 * 3** and *4*.", "It is two, or two times three and four."),
        ("**Step 1**: add 2*3.", "Step one: add two times three."),
    ]);
}

#[test]
fn fractions_are_read_by_their_size() {
    check_phrases(&[
        ("1/36", "one thirty-sixth"),
        ("5/36", "five thirty-sixths"),
        ("1/100", "one hundredth"),
        ("1/1000", "one thousandth"),
        ("22/7", "twenty-two over seven"),
        ("355/113", "three hundred fifty-five over one hundred thirteen"),
        ("120/80", "one hundred twenty over eighty"),
        ("1/4th", "one fourth"),
        ("2/3rds", "two thirds"),
        ("1/10th", "one tenth"),
        ("3/10 of it", "three tenths of it"),
        ("50/50", "fifty fifty"),
        ("9/11", "nine eleven"),
        ("60/5 = 12", "sixty divided by five equals twelve"),
        ("2023/24", "twenty twenty-three twenty-four"),
    ]);
}

#[test]
fn latex_is_read_as_a_teacher_says_it() {
    check(&[("So $n = 5$.", "So n equals five.")]);
    check_phrases(&[
        (r"\(\frac{1}{2}\)", "one half"),
        (r"$\dfrac{22}{7}$", "twenty-two over seven"),
        (r"$\frac12$", "one half"),
        (r"$2\frac{1}{2}$", "two and a half"),
        (r"$\frac{x}{y}$", "x over y"),
        (r"$\frac{a+b}{2}$", "the quantity A plus b, over two"),
        (r"$a \leq b \cdot c$", "A less than or equal to b times c"),
        (r"$ x - 3 \neq -y $", "x minus three does not equal minus y"),
        (r"$\sqrt{16} = 4$", "the square root of sixteen equals four"),
        (r"$\sqrt[3]{x+1} - 2$", "the cube root of x plus one, minus two"),
        (r"$x^2 + y^{3} = z^{n-1}$", "x squared plus y cubed equals z to the power of n minus one"),
        (r"$x_1 + a_{ij}$", "x sub one plus A sub i j"),
        (r"$\alpha + \Omega = 2\pi r$", "alpha plus omega equals two pi r"),
        (r"$\sum_{i=1}^{n} i^2$", "the sum from i equals one to n of i squared"),
        (r"$\int_0^1 f(x)\,dx$", "the integral from zero to one of f of x d x"),
        (r"$\lim_{x \to 0} \sin x$", "the limit as x approaches zero of sine x"),
        (r"$\log_2(8)$", "log base two of eight"),
        (r"$\binom{n}{k}$", "n choose k"),
        (r"$90^\circ$", "ninety degrees"),
        (r"$25\%$ of $\$1{,}200.50$", "twenty-five percent of one thousand two hundred dollars and fifty cents"),
        (r"$12 \text{ cm}^2$", "twelve square centimeters"),
        (r"$5 \text{ red apples}$", "five red apples"),
        (r"$\boxed{42}$", "forty-two"),
        (r"$\left( x + 1 \right)^2$", "the quantity x plus one, squared"),
        (r"$3(x+1)$", "three times the quantity x plus one"),
        (r"$|x| < 1$", "the absolute value of x less than one"),
        (r"$E = mc^2$", "E equals m c squared"),
        (r"$0.\overline{3}$", "zero point three repeating"),
        (r"the $n$th or $5^{th}$", "the nth or fifth"),
        (r"$1984 \div 2$", "one thousand nine hundred eighty-four divided by two"),
        (r"$\foo{x}$", "foo x"),
        (r"\frac{3}{4} \times 8", "three quarters times eight"),
    ]);
    check(&[
        ("We get:\n$$\nx = \\frac{1}{3}\n$$\nDone.", "We get:|x equals one third.|Done."),
        ("\\[ a^2 = 9 \\]\n\\[ a = 3. \\]", "A squared equals nine.|A equals three."),
        ("\\begin{align}\nx &= 1 \\\\\ny &= 2\n\\end{align}", "x equals one, y equals two."),
    ]);
}

#[test]
fn dollar_signs_in_prose_stay_money() {
    check_phrases(&[
        ("$5 and $10", "five dollars and ten dollars"),
        ("$5, $6 or $7", "five dollars, six dollars or seven dollars"),
        ("$5/$10", "five dollars divided by ten dollars"),
        ("$3 + $4 = $7", "three dollars plus four dollars equals seven dollars"),
        ("$2 for $x$ pens", "two dollars for x pens"),
        ("5$ or 10$", "five dollars or ten dollars"),
        ("$HOME and $PATH", "dollar HOME and dollar PATH"),
        (r"C:\times\pi", "C: times pi"),
    ]);
}

#[test]
fn another_language_gets_a_formula_without_its_delimiters() {
    check_with(&other_language(), &[("Also $n = 5$.", "Also n = 5."), ("Es ist −3.", "Es ist -3.")]);
}
