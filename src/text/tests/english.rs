use super::{check, check_phrases, check_with, other_language};

#[test]
fn a_sentence_full_of_periods_and_numbers_stays_whole() {
    check(&[
        (
            "It rose 2.75% to $240,000, plus a $9.05 fee.",
            "It rose two point seven five percent to two hundred forty thousand dollars, \
             plus a nine dollars and five cents fee.",
        ),
        (
            "Mrs. Lee and Dr. Ortiz Jr. saw Henry VIII on Elm St. in 1906.",
            "Missus Lee and Doctor Ortiz Junior saw Henry the eighth on Elm Street in nineteen oh six.",
        ),
        (
            "On March 3rd, 2024 at 3:45 pm it was -4°C and 5 kg.",
            "On March third, twenty twenty-four at three forty-five P M \
             it was minus four degrees Celsius and five kilograms.",
        ),
    ]);
}

#[test]
fn numbers_become_words() {
    check_phrases(&[
        ("0", "zero"),
        ("101", "one hundred one"),
        ("1,000,013", "one million thirteen"),
        ("1 250 000", "one million two hundred fifty thousand"),
        ("1,50,000", "one hundred fifty thousand"),
        ("1,2,3", "one, two, three"),
        (".75", "point seven five"),
        ("−0.5", "minus zero point five"),
        ("1st, 12th, 20th, 102nd", "first, twelfth, twentieth, one hundred second"),
        ("3/4 or 2/3", "three quarters or two thirds"),
        ("1 1/2 or 2¾", "one and a half or two and three quarters"),
        ("24/7", "twenty-four seven"),
        ("8/10", "eight out of ten"),
        ("10–12", "ten to twelve"),
        ("500-1000", "five hundred to one thousand"),
        ("16:9", "sixteen to nine"),
        ("50k, 7B or 5m users", "fifty thousand, seven billion or five million users"),
        ("room 12B", "room twelve B"),
        ("21B Baker Street", "twenty-one B Baker Street"),
        ("1e-3", "one times ten to the minus three"),
        ("MP3, 4K and COVID-19", "MP three, four K and COVID-nineteen"),
        ("10 - 4 = 2 * 3", "ten minus four equals two times three"),
        ("x² + 2^8", "x squared plus two to the power of eight"),
    ]);
}

#[test]
fn money_names_its_currency_after_the_amount() {
    check_phrases(&[
        ("$1", "one dollar"),
        ("$1.01", "one dollar and one cent"),
        ("$0.50", "fifty cents"),
        ("$1,000.00", "one thousand dollars"),
        ("$3.499", "three point four nine nine dollars"),
        ("-$30", "minus thirty dollars"),
        ("£2.50", "two pounds and fifty pence"),
        ("€1.2bn", "one point two billion euros"),
        ("$5 million dollars", "five million dollars"),
        ("$5-10 million", "five to ten million dollars"),
        ("20 € or 50¢", "twenty euros or fifty cents"),
        ("¥500 or ₹20", "five hundred yen or twenty rupees"),
        ("USD 5 or $5 USD", "five U S dollars or five U S dollars"),
        ("a $5 bill", "a five dollar bill"),
        ("$8/month", "eight dollars per month"),
    ]);
}

#[test]
fn dates_and_years_are_read_as_people_say_them() {
    check_phrases(&[
        ("1900, 2000, 2005, 2010", "nineteen hundred, two thousand, two thousand five, twenty ten"),
        ("in 1066", "in ten sixty-six"),
        ("1520 people", "one thousand five hundred twenty people"),
        ("the 2020 elections", "the twenty twenty elections"),
        ("1990–95", "nineteen ninety to ninety-five"),
        ("the 1990s, the '80s, her 20s", "the nineteen nineties, the eighties, her twenties"),
        ("Tue., Jan. 5", "Tuesday, January fifth"),
        ("June 3-5", "June third to fifth"),
        ("3 May", "the third of May"),
        ("the 1st of May", "the first of May"),
        ("2024-03-05", "March fifth, twenty twenty-four"),
        ("3/5/2024", "March fifth, twenty twenty-four"),
        ("25/12/1999", "December twenty-fifth, nineteen ninety-nine"),
        ("Mon-Fri", "Monday to Friday"),
        ("Jan and the Sun", "Jan and the Sun"),
    ]);
}

#[test]
fn times_are_read_as_people_say_them() {
    check_phrases(&[
        ("3:05", "three oh five"),
        ("3:00", "three o'clock"),
        ("17:00", "seventeen hundred"),
        ("12:00 p.m.", "twelve P M"),
        ("9am-5.30PM", "nine A M to five thirty P M"),
        ("10:15:30", "ten fifteen and thirty seconds"),
    ]);
}

#[test]
fn units_agree_with_their_number() {
    check_phrases(&[
        ("1 ft or 6 ft.", "one foot or six feet"),
        ("½ tsp", "one half teaspoon"),
        ("5-10%", "five to ten percent"),
        ("350 °F", "three hundred fifty degrees Fahrenheit"),
        ("50 km/h", "fifty kilometers per hour"),
        ("9.8 m/s²", "nine point eight meters per second squared"),
        ("16GB at 2.4 GHz", "sixteen gigabytes at two point four gigahertz"),
        ("1,200 sq. ft.", "one thousand two hundred square feet"),
        ("a 5 kg bag", "a five kilogram bag"),
        ("5'11\"", "five foot eleven"),
        ("it took 30s", "it took thirty seconds"),
        ("1h 30m", "one hour thirty minutes"),
        ("1 in 5", "one in five"),
        ("5 miles", "five miles"),
    ]);
}

#[test]
fn digit_strings_are_read_digit_by_digit() {
    check(&[("Call 415 555-0162.", "Call four one five, five five five, zero one six two.")]);
    check_phrases(&[
        ("(415) 555-0162", "four one five, five five five, zero one six two"),
        ("555-0162", "five five five, zero one six two"),
        ("1-800-555-0199", "one, eight zero zero, five five five, zero one nine nine"),
        ("+44 20 7946 0958", "plus four four, two zero, seven nine four six, zero nine five eight"),
        ("4155550162", "four one five five five five zero one six two"),
        ("007", "zero zero seven"),
        ("dial 911", "dial nine one one"),
        ("PIN: 1984", "PIN: one nine eight four"),
        ("IL 62704", "Illinois six two seven zero four"),
        ("v1.2.10", "v one dot two dot ten"),
    ]);
}

#[test]
fn abbreviations_are_expanded_where_they_are_abbreviations() {
    check_phrases(&[
        ("Prof. Ng vs. Ms Wu", "Professor Ng versus Miz Wu"),
        ("St. Louis and Oak Dr.", "Saint Louis and Oak Drive"),
        ("J. A. Smith, Ph.D.", "J A Smith, P H D"),
        ("tea, e.g., green, etc.", "tea, for example, green, et cetera"),
        ("No. 5 on p. 12", "Number five on page twelve"),
        ("the U.S. Army", "the U S Army"),
        ("MR. SMITH", "Mister SMITH"),
        ("MS Word and CO", "MS Word and CO"),
    ]);
}

#[test]
fn an_abbreviation_can_end_a_sentence() {
    check(&[
        ("She lives in the U.S. He does not.", "She lives in the U S.|He does not."),
        ("Come at 9 a.m. We start then.", "Come at nine A M.|We start then."),
        ("Pens, ink, etc. Paper too.", "Pens, ink, et cetera.|Paper too."),
        ("It weighs 9 lbs. Lift it.", "It weighs nine pounds.|Lift it."),
        ("It is on Elm St.", "It is on Elm Street."),
        ("Try plan B. Nobody minds.", "Try plan B.|Nobody minds."),
        ("So do I. Mary does not.", "So do I.|Mary does not."),
        ("He said no. 5 people left.", "He said no.|Five people left."),
    ]);
}

#[test]
fn roman_numerals_need_a_name_or_a_cue() {
    check_phrases(&[
        ("Louis XIV's court", "Louis the fourteenth's court"),
        ("Charles I of England", "Charles the first of England"),
        ("World War I and chapter IV", "World War one and chapter four"),
        ("I told John I would", "I told John I would"),
        ("an IV drip in size XL", "an IV drip in size XL"),
    ]);
}

#[test]
fn addresses_and_symbols_are_spoken() {
    check(&[
        ("Ask @maria\nor see https://example.com/x", "Ask at maria or see example dot com slash x."),
        (
            "See www.example.org/a_b?c=1. Then go.",
            "See W W W dot example dot org slash a underscore b question mark c equals one.|Then go.",
        ),
    ]);
    check_phrases(&[
        ("ada.l@example.com", "ada dot l at example dot com"),
        ("example.com/docs", "example dot com slash docs"),
        ("R&D, C# and C++", "R and D, C sharp and C plus plus"),
        ("#1, ~5, a < b", "number one, about five, A less than b"),
    ]);
}

#[test]
fn words_and_acronyms_are_left_to_the_phonemizer() {
    for text in [
        "The frobnicator runs on GPUs at NASA.",
        "I live near a live wire; they record a record.",
        "DON'T SHOUT, IT'S RUDE!",
        "请把PDF发到Slack。",
    ] {
        check(&[(text, text)]);
    }
}

#[test]
fn other_languages_get_no_english_words() {
    check_with(
        &other_language(),
        &[
            (
                "Am 3. März kostet es z. B. 3,50 €. Dr. Roth kommt.",
                "Am 3. März kostet es z. B. 3,50 €.|Dr. Roth kommt.",
            ),
            ("« Il y a 25 chats. » Bon.", "« Il y a 25 chats. »|Bon."),
            ("请在3点前把PDF发到Slack。他说：“好。”", "请在3点前把PDF发到Slack。|他说：“好。”"),
            ("## 计划\n- 带上**地图** 🎉", "计划。|带上地图。"),
            ("यह 5 है। ठीक है।", "यह 5 है।|ठीक है।"),
        ],
    );
}
