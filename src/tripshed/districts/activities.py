"""From the category of a check-in to one of five activities (Table 2 of the paper).

The English and Chinese keywords are model-labelled. Eating out and everyday services count as
commercial; sport, culture and nightlife as recreation. `none` holds what is none of the five, so
that a "school bus station" is not taken for a school. A hyphen stands for a space or none.
"""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from tripshed.core.arrays import Ints
from tripshed.core.errors import InputError

ACTIVITIES = ("home", "school", "commercial", "recreation", "work")
HOME, WORK = ACTIVITIES.index("home"), ACTIVITIES.index("work")
NONE = "none"
UNMAPPED = -1

_PAPERS_NAMES = {"in-home": "home", "schooling": "school", "working": "work", "": NONE}

ENGLISH = {
    "home": """
        apartment bungalow condo condominium cottage dorm dormitory duplex dwelling flat home house
        housing household loft mansion neighborhood neighbourhood residence residence-hall
        residential residential-building apartment-building housing-development townhouse villa
    """,
    "school": """
        academic academic-building academy campus class classroom college conservatory day-care
        education educational faculty institute kindergarten lecture library nursery polytechnic
        pre-school school seminary student student-center tutoring university college-building
        university-building fraternity sorority fraternity-house sorority-house
    """,
    "commercial": """
        accessories antique apparel atm auto automotive bagel bakery bank barbecue barber
        barber-shop bazaar bbq beauty bistro book book-store boutique brasserie breakfast brunch
        buffet burger burrito butcher cafe café cafeteria candy canteen car-wash chicken chocolate
        cleaner clothing coffee coffee-house commerce commercial convenience cosmetics creperie
        cuisine cupcake dealer dealership deli delicatessen department dessert dim-sum diner dining
        donut doughnut drug-store dumpling eatery electronics falafel fashion florist food
        food-court food-truck fuel furniture gas gas-station gastropub gift grill grocer grocery
        hair hardware hot-dog ice-cream jewelry jewellery joint juice kiosk laundromat laundry
        liquor mall market mart noodle noodle-house outlet pastry petrol-station pharmacy pizza
        pizzeria ramen restaurant retail salad salon sandwich seafood service shoe shop shopping
        shopping-center shopping-centre smoothie snack soup steak steak-house store supermarket
        sushi taco tailor tapas taqueria tattoo tea tea-house tea-room toy vegan vegetarian vendor
        yogurt juice-bar salad-bar snack-bar sushi-bar coffee-bar
        african american asian brazilian caribbean chinese cuban ethiopian european french german
        greek indian italian japanese korean latin mediterranean mexican middle-eastern spanish
        thai turkish vietnamese
    """,
    "recreation": """
        amusement aquarium arcade arena art athletic attraction ball-park bar baseball basketball
        beach beer billiard bowling brewery camp camp-ground casino cinema club cocktail comedy
        concert culture dance dog-run entertainment festival field fitness football forest fountain
        gallery game gaming garden golf gym harbor harbour hiking historic hockey karaoke lake
        landmark leisure lookout lounge marina massage memorial monument mountain movie museum music
        nature night-club night-life opera opera-house outdoor park performing picnic pier
        planetarium play-ground plaza pool pub racetrack recreation recreational resort rink river
        saloon scenic sculpture sightseeing skate ski soccer spa sport square stadium swimming
        tavern tennis theater theatre tourist trail venue vineyard waterfront winery yoga zoo
    """,
    "work": """
        agency business capitol city-hall company conference consulate consulting convention
        corporate corporation court-house co-working embassy enterprise factory finance financial
        firm government headquarters industrial industry insurance laboratory manufacturing office
        plant professional skyscraper start-up tech technology town-hall warehouse work work-place
        workshop business-park industrial-park office-park science-park design-studio
    """,
    "none": """
        airport bridge bus cemetery church clinic dentist doctor ferry funeral funeral-home
        highway hospital hostel hotel inn medical metro mosque motel parking car-park post-office
        rail railway road shrine station stop subway synagogue taxi temple terminal toilet train
        tram transit transport transportation travel tunnel worship doctor's-office dentist's-office
    """,
}

CHINESE = {
    "home": """
        住宅 小区 居民 居住 公寓 宿舍 别墅 社区 新村 家园 住所 楼盘 家属院 商住
    """,
    "school": """
        学校 大学 中学 小学 高中 初中 学院 院校 高校 幼儿园 托儿所 教育 培训 校区 校园 教学
        图书馆 驾校 科教 學校 大學 中學 小學 學院
    """,
    "commercial": """
        购物 商场 商城 商店 商铺 商业 商圈 百货 超市 便利店 市场 卖场 专卖 零售 步行街 店 餐饮
        餐厅 餐馆 饭馆 饭店 酒楼 美食 小吃 火锅 烧烤 菜 料理 咖啡 茶 甜品 糕饼 冷饮 美容 美发
        洗衣 快餐 生活服务 营业厅 银行 药房 加油站 汽车服务 汽车销售 維修 维修 購物 商場 餐廳
    """,
    "recreation": """
        娱乐 休闲 体育 运动 健身 游泳 球场 球馆 场馆 影院 影城 剧院 剧场 音乐厅 酒吧 网吧 夜总会
        ktv 游乐 游戏 棋牌 公园 广场 动物园 植物园 水族馆 博物馆 美术馆 展览馆 科技馆 天文馆
        纪念馆 歌厅 文化宫 文化馆 景点 景区 风景 名胜 旅游 度假 洗浴 海滩 公園 娛樂 博物館
    """,
    "work": """
        公司 企业 工厂 厂 办公 写字楼 商务 楼宇 大厦 园区 产业园 工业 金融 保险 证券 事务所 政府
        机关 单位 科研 研究所 研究院 传媒 会展 企業 工廠 辦公
    """,
    "none": """
        交通 车站 地铁 公交 机场 港口 码头 停车 收费站 道路 路口 出入口 医院 医疗 诊所 卫生院
        住宿 酒店 宾馆 旅馆 招待所 厕所 公共设施 寺 教堂 地名 醫院 車站
    """,
}


def map_categories(categories: "pd.Series[str]", own: Mapping[str, str] | None = None) -> Ints:
    """Return each category's place in `ACTIVITIES`, or `UNMAPPED`.

    The user's `own` mapping comes first, whatever its case and spacing. Keywords do the rest.
    """
    given = {_plain(name): _checked(name, activity) for name, activity in (own or {}).items()}
    rows, names = pd.factorize(categories, use_na_sentinel=False)
    found = [given.get(name) or activity_by_keyword(name) for name in map(_plain, names)]
    places = [ACTIVITIES.index(each) if each in ACTIVITIES else UNMAPPED for each in found]
    return np.array(places, np.int64)[rows]


def activity_by_keyword(category: str) -> str | None:
    """Return an activity, `NONE` for a place known to be none of them, or None if unknown.

    Both languages put the noun that says what a place is last: a "coffee shop", "大学城超市". So
    do categories with levels. Hence the keyword that ends last wins, and of those the longest.
    Of several categories parted by "|", as Amap writes them, the first is the main one.
    """
    text = _plain(category).partition("|")[0]
    found = [
        (match.end(1), len(match[1]), activity)
        for activity, pattern in _patterns()
        for match in pattern.finditer(text)
    ]
    return max(found)[2] if found else None


def _plain(text: Any) -> str:
    return "" if pd.isna(text) else " ".join(str(text).casefold().replace("_", " ").split())


def _checked(category: str, activity: object) -> str:
    name = _PAPERS_NAMES.get(_plain(activity), _plain(activity))
    if name not in (*ACTIVITIES, NONE):
        raise InputError(
            f'--categories maps "{category}" to "{activity}", which is no activity. '
            f"Use one of {', '.join(ACTIVITIES)}, or {NONE} to leave the category out."
        )
    return name


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    """Return patterns that look ahead, so that overlapping keywords are all found."""
    patterns = []
    for activity, words in ENGLISH.items():
        choice = _longest_first(words).replace("-", "[ -]?")
        choice = re.sub(r"y(?=\||$)", "(?:y|ie)", choice)
        patterns.append((activity, rf"(?<![a-z])(?=((?:{choice})(?:e?s)?)(?![a-z]))"))
    patterns += [
        (activity, f"(?=({_longest_first(words)}))") for activity, words in CHINESE.items()
    ]
    return [(activity, re.compile(pattern)) for activity, pattern in patterns]


def _longest_first(words: str) -> str:
    return "|".join(sorted(words.split(), key=len, reverse=True))
