"""Surveys whose class follows the order of a few answers."""

import numpy as np
import pandas as pd

SCALES = {
    "agreement": "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree",
    "frequency": "Never|Rarely|Sometimes|Often|Always",
    "satisfaction": "Very dissatisfied|Dissatisfied|Neutral|Satisfied|Very satisfied",
    "likelihood": "Not at all likely|Not very likely|Somewhat likely|Very likely|Extremely likely",
    "quality": "Poor|Fair|Good|Very good|Excellent",
    "calendar": "Never|Less often|Monthly|Weekly|Daily",
    "numbered": "1 - Strongly disagree|2 - Disagree|3 - Neutral|4 - Agree|5 - Strongly agree",
    "income": "Under $25,000|$25,000 - $49,999|$50,000 - $99,999|$100,000 - $149,999|$150,000+",
    "age": "Under 18|18-24|25-44|45-64|65 or older",
    "tenure": "Less than 6 months|6-12 months|1-2 years|3-5 years|More than 5 years",
    "đồng ý": "Hoàn toàn không đồng ý|Không đồng ý|Bình thường|Đồng ý|Hoàn toàn đồng ý",
    "tần suất": "Không bao giờ|Hiếm khi|Thỉnh thoảng|Thường xuyên|Luôn luôn",
    "hài lòng": "Rất không hài lòng|Không hài lòng|Bình thường|Hài lòng|Rất hài lòng",
    "khả năng": "Chắc chắn không|Có lẽ không|Có thể|Có khả năng|Chắc chắn có",
    "thu nhập": "Dưới 5 triệu|5-10 triệu|10-20 triệu|20-50 triệu|Trên 50 triệu",
}
ANSWERS = {name: np.array(answers.split("|")) for name, answers in SCALES.items()}
QUESTIONS, NOISE = 8, 0.1
CAUSES = {
    "one answer": lambda a, b, c: a >= 3,
    "both of two": lambda a, b, c: (a >= 2) & (b >= 2),
    "two of three": lambda a, b, c: 1 * (a >= 2) + (b >= 3) + (c >= 2) >= 2,
    "the sum of three": lambda a, b, c: a + b + c > 6,
}


def survey(cause: str, rows: int, seed: int) -> pd.DataFrame:
    """Of random scales. The first three matter, and a tenth of the classes are flipped."""
    draw = np.random.default_rng(seed)
    names = draw.choice(list(ANSWERS), QUESTIONS, replace=False)
    places = draw.binomial(4, draw.beta(2, 2, (QUESTIONS, rows)))
    answers = {str(name): ANSWERS[name][own] for name, own in zip(names, places, strict=True)}
    return pd.DataFrame(answers).assign(y=CAUSES[cause](*places[:3]) ^ (draw.random(rows) < NOISE))
