<!-- A page of the demo bookshop's search results. -->
<ExtractRule>
  <Records CSS="article.book">
    <Field Name="title" CSS="h3"/>
    <Field Name="author" CSS=".author"/>
    <Field Name="year" CSS=".year"/>
    <Field Name="price" CSS=".price"/>
  </Records>
  <Field Name="more" CSS="a[rel=next]::attr(href)" Type="Edge"/>
  <Empty CSS=".no-results"/>
</ExtractRule>
