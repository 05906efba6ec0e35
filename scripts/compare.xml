<!-- The price of each book in two demo shops. The episodes share $title, so they are joined on it. -->
<WNDL Name="Price comparison (demo shops)">
  <Map>
    <Entrance>
      <Edge ID="shop" URL="http://books.demo.localhost/books" Dest="books"/>
      <Edge ID="outlet" URL="http://outlet.demo.localhost/" Dest="offers"/>
    </Entrance>
    <Node Name="books">
      <ExtractRule File="rules/results.xml"/>
      <Edge ID="more" URL="$more" Dest="books"/>
    </Node>
    <Node Name="offers">
      <ExtractRule>
        <Records CSS="#offers tbody tr">
          <Field Name="title" CSS="td:nth-child(1)"/>
          <Field Name="price" CSS="td:nth-child(2)"/>
        </Records>
      </ExtractRule>
    </Node>
  </Map>
  <Program>
    <Session Name="compare">
      <VarDeclr>
        <SessionVar Name="title" Label="Title"/>
        <SessionVar Name="shop_price" Label="Bookshop"/>
        <SessionVar Name="outlet_price" Label="Outlet"/>
        <SessionVar Name="more" Type="Tmp"/>
      </VarDeclr>
      <Access>
        <Episode Name="bookshop">
          <Request Edge="shop">
            <VarBind Name="title" Value="$title"/>
            <VarBind Name="price" Value="$shop_price"/>
            <VarBind Name="more" Value="$more"/>
          </Request>
          <Loop><Request Edge="more"/></Loop>
        </Episode>
        <Episode Name="outlet">
          <Request Edge="outlet">
            <VarBind Name="title" Value="$title"/>
            <VarBind Name="price" Value="$outlet_price"/>
          </Request>
        </Episode>
      </Access>
    </Session>
  </Program>
</WNDL>
