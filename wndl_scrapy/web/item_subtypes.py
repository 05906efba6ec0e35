"""The kinds of schema.org's common types."""

from __future__ import annotations

from collections.abc import Iterable

# ProductGroup and AggregateOffer are left out: they hold the products and the offers that a script asks for.
_DIRECT_SUBTYPES = {
    "Article": "AdvertiserContentArticle NewsArticle Report SatiricalArticle ScholarlyArticle "
    "SocialMediaPosting TechArticle",
    "NewsArticle": "AnalysisNewsArticle AskPublicNewsArticle BackgroundNewsArticle OpinionNewsArticle "
    "ReportageNewsArticle ReviewNewsArticle",
    "ScholarlyArticle": "MedicalScholarlyArticle",
    "SocialMediaPosting": "BlogPosting DiscussionForumPosting",
    "BlogPosting": "LiveBlogPosting",
    "TechArticle": "APIReference",
    "Product": "DietarySupplement Drug IndividualProduct ProductModel SomeProducts Vehicle",
    "Vehicle": "BusOrCoach Car Motorcycle MotorizedBicycle",
    "Offer": "OfferForLease OfferForPurchase",
    "Review": "ClaimReview CriticReview EmployerReview MediaReview Recommendation UserReview",
    "Book": "Audiobook",
    "Event": "BusinessEvent ChildrensEvent ComedyEvent CourseInstance DanceEvent EducationEvent "
    "ExhibitionEvent Festival FoodEvent Hackathon LiteraryEvent MusicEvent SaleEvent ScreeningEvent "
    "SocialEvent SportsEvent TheaterEvent VisualArtsEvent",
    "SoftwareApplication": "MobileApplication VideoGame WebApplication",
    "WebPage": "AboutPage CheckoutPage CollectionPage ContactPage FAQPage ItemPage MedicalWebPage "
    "ProfilePage QAPage RealEstateListing SearchResultsPage",
    "Accommodation": "Apartment CampingPitch House Room Suite",
    "House": "SingleFamilyResidence",
    "Room": "HotelRoom MeetingRoom",
    "Organization": "Airline Consortium Corporation EducationalOrganization GovernmentOrganization "
    "LocalBusiness MedicalOrganization NGO NewsMediaOrganization OnlineBusiness PerformingGroup "
    "ResearchOrganization SportsOrganization",
    "EducationalOrganization": "CollegeOrUniversity ElementarySchool HighSchool MiddleSchool Preschool School",
    "MedicalOrganization": "Dentist Hospital MedicalClinic Pharmacy Physician VeterinaryCare",
    "OnlineBusiness": "OnlineStore",
    "PerformingGroup": "DanceGroup MusicGroup TheaterGroup",
    "SportsOrganization": "SportsTeam",
    "LocalBusiness": "AnimalShelter AutomotiveBusiness ChildCare DryCleaningOrLaundry EmergencyService "
    "EmploymentAgency EntertainmentBusiness FinancialService FoodEstablishment GovernmentOffice "
    "HealthAndBeautyBusiness HomeAndConstructionBusiness LegalService Library LodgingBusiness "
    "MedicalBusiness ProfessionalService RealEstateAgent SelfStorage ShoppingCenter "
    "SportsActivityLocation Store TouristInformationCenter TravelAgency",
    "AutomotiveBusiness": "AutoBodyShop AutoDealer AutoPartsStore AutoRental AutoRepair AutoWash GasStation "
    "MotorcycleDealer MotorcycleRepair",
    "EmergencyService": "FireStation Hospital PoliceStation",
    "EntertainmentBusiness": "AmusementPark ArtGallery Casino ComedyClub MovieTheater NightClub",
    "FinancialService": "AccountingService AutomatedTeller BankOrCreditUnion InsuranceAgency",
    "FoodEstablishment": "Bakery BarOrPub Brewery CafeOrCoffeeShop Distillery FastFoodRestaurant "
    "IceCreamShop Restaurant Winery",
    "HealthAndBeautyBusiness": "BeautySalon DaySpa HairSalon HealthClub NailSalon TattooParlor",
    "HomeAndConstructionBusiness": "Electrician GeneralContractor HVACBusiness HousePainter Locksmith "
    "MovingCompany Plumber RoofingContractor",
    "LegalService": "Attorney Notary",
    "LodgingBusiness": "BedAndBreakfast Campground Hostel Hotel Motel Resort VacationRental",
    "MedicalBusiness": "Dentist MedicalClinic Optician Pharmacy Physician",
    "SportsActivityLocation": "BowlingAlley ExerciseGym GolfCourse HealthClub PublicSwimmingPool SkiResort "
    "SportsClub StadiumOrArena TennisComplex",
    "Store": "AutoPartsStore BikeStore BookStore ClothingStore ComputerStore ConvenienceStore "
    "DepartmentStore ElectronicsStore Florist FurnitureStore GardenStore GroceryStore HardwareStore "
    "HobbyShop HomeGoodsStore JewelryStore LiquorStore MensClothingStore MobilePhoneStore MusicStore "
    "OfficeEquipmentStore OutletStore PawnShop PetStore ShoeStore SportingGoodsStore TireShop ToyStore "
    "WholesaleStore",
}
_FOLDED = {name.casefold(): kinds.casefold().split() for name, kinds in _DIRECT_SUBTYPES.items()}


def with_subtypes(types: Iterable[str]) -> set[str]:
    """All names are in folded case."""
    found = list(types)
    for name in found:
        found += _FOLDED.get(name, ())
    return set(found)
